"""What each of `instructions` compiles to."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba import prange as prange

from mlclf.kernels.instructions import LANES

_VECTOR, _INT = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)
_intrinsic: Callable[..., Any] = extending.intrinsic


@_intrinsic
def larger(typing_context: Any, left: Any, right: Any) -> Any:
    """One vector instruction. Python's `max` compiles to a masked store, three times slower."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = arguments[0].type
        function_type = ir.FunctionType(number, [number, number])
        maximum = builder.module.declare_intrinsic("llvm.maxnum", [number], function_type)
        return builder.call(maximum, arguments, fastmath=("nnan", "nsz"))

    return left(left, right), generate


@_intrinsic
def prefetch(typing_context: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        function_type = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # read, keep, data

    return types.void(array, types.intp), generate


@_intrinsic
def add_product(typing_context: Any, target: Any, factor: Any, rows: Any) -> Any:
    """A plain loop over so few floats spends most of its time on finding out how to vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(kind: Any, array: Any) -> Any:
            data = context.make_array(kind)(context, builder, array).data
            return builder.bitcast(data, _VECTOR.as_pointer())

        first = builder.insert_element(_VECTOR(None), arguments[1], _INT(0))
        product = builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))
        for index, kind in enumerate(rows):
            row = builder.load(address(kind, builder.extract_value(arguments[2], index)), align=4)
            product = builder.fmul(product, row, flags=["contract"])
        sums = address(target, arguments[0])
        total = builder.fadd(builder.load(sums, align=4), product, flags=["contract"])
        builder.store(total, sums, align=4)

    if all(row == types.float32[::1] for row in (target, *rows)):
        return types.void(target, types.float32, rows), generate
    return None
