"""What each of `instructions` compiles to."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba import prange as prange

from mlclf.kernels.instructions import LANES

_VECTOR, _INT = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)
_intrinsic: Callable[..., Any] = extending.intrinsic


class _Lanes(types.Type):
    pass


_LANES = _Lanes("Lanes")


@extending.register_model(_Lanes)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, kind: Any, arguments: Any, of: Any) -> Any:
    """Of the place that the second argument gives in the array that is the first."""
    array, place, *_ = arguments
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [place]), of.as_pointer())


def _is_flat(array: Any, *numbers: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C" and array.dtype in numbers


@_intrinsic
def spread(typing_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], _INT(0))
        return builder.shuffle_vector(first, first, _INTS(None))

    return _LANES(types.float32), generate


@_intrinsic
def load(typing_context: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(array.dtype), LANES)
        value = builder.load(_address(context, builder, array, arguments, stored), align=1)
        return value if array.dtype == types.float32 else builder.sitofp(value, _VECTOR)

    fits = _is_flat(array, types.float32, types.int16, types.int8)
    return (_LANES(array, types.intp), generate) if fits else None


@_intrinsic
def store(typing_context: Any, array: Any, place: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value = builder.fptosi(arguments[2], _INTS) if array.dtype == types.int32 else arguments[2]
        builder.store(value, _address(context, builder, array, arguments, value.type), align=4)

    fits = _is_flat(array, types.float32, types.int32)
    return (types.void(array, types.intp, _LANES), generate) if fits else None


@_intrinsic
def where_larger(typing_context: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return _LANES(*[_LANES] * 4), generate


def _define(operation: Any, instruction: str) -> None:
    @_intrinsic
    def apply(typing_context: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=["contract"])

        return _LANES(_LANES, _LANES), generate

    @extending.overload(operation)
    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return (lambda left, right: apply(left, right)) if left == right == _LANES else None


_define(operator.add, "fadd")
_define(operator.mul, "fmul")


@_intrinsic
def prefetch(typing_context: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, arguments, ir.IntType(8))
        function_type = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # read, keep, data

    return types.void(array, types.intp), generate
