"""Writing an ONNX graph as one writes NumPy."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from mlclf.inference.quantization import narrowest, quantize

FLOAT, INT32, INT64, BOOL = (
    TensorProto.FLOAT,
    TensorProto.INT32,
    TensorProto.INT64,
    TensorProto.BOOL,
)
_OPSET, _IR_VERSION = 18, 8

Value = str  # a tensor's name
Signature = tuple[Any, Sequence[str | int]]  # a tensor's type and shape


class Builder:
    """`graph.Add(x, 1.0)` adds that operator, and gives its result.

    An input that is no `Value` becomes a constant: float32 from Python's floats, else as it is.
    A runtime works out whatever depends on constants alone once, as it loads the graph.
    """

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: dict[tuple[Any, ...], TensorProto] = {}

    def __getattr__(self, operator: str) -> Callable[..., Any]:
        return partial(self._add, operator)

    def floats(self, values: np.ndarray) -> Value:
        """Stored in 16 bits."""
        return self.Cast(values.astype(np.float16), to=FLOAT)

    def weights(self, table: np.ndarray) -> Value:
        """Stored in 8 bits, with a scale for each row."""
        values, scales = quantize(table, 8)
        return self.Mul(self.Cast(values, to=FLOAT), self.floats(scales))

    def integers(self, values: np.ndarray, to: int = INT64) -> Value:
        """Stored in as few bits as hold them."""
        return self.Cast(narrowest(values), to=to)

    def full(self, shape: Any, value: np.generic) -> Value:
        return self.ConstantOfShape(shape, value=numpy_helper.from_array(np.array([value])))

    def serialize(
        self,
        inputs: Mapping[str, Signature],
        outputs: Mapping[str, tuple[Value, Signature]],
        metadata: Mapping[str, str],
    ) -> bytes:
        """The model, less whatever no output needs."""
        named = [helper.make_node("Identity", [v], [name]) for name, (v, _) in outputs.items()]
        nodes, needed = [], set(outputs)
        for node in reversed([*self._nodes, *named]):
            if needed.intersection(node.output):
                nodes.append(node)
                needed.update(node.input)
        graph = helper.make_graph(
            nodes[::-1],
            "mlclf",
            [helper.make_tensor_value_info(name, *kind) for name, kind in inputs.items()],
            [helper.make_tensor_value_info(name, *kind) for name, (_, kind) in outputs.items()],
            [constant for constant in self._constants.values() if constant.name in needed],
        )
        opsets = [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        helper.set_model_props(model, dict(metadata))
        return model.SerializeToString()

    def _add(self, operator: str, *inputs: Any, results: int = 1, **attributes: Any) -> Any:
        names = [f"{len(self._nodes)}{'_' * index}" for index in range(results)]
        self._nodes.append(
            helper.make_node(operator, list(map(self._value, inputs)), names, **attributes)
        )
        return names[0] if results == 1 else names

    def _value(self, given: Any) -> Value:
        if isinstance(given, Value):
            return given
        array = np.asarray(given)
        array = array.astype(np.float32) if array.dtype == float else array
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._constants:
            self._constants[key] = numpy_helper.from_array(array, f"c{len(self._constants)}")
        return self._constants[key].name
