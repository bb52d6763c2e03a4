"""One transformer layer as an ONNX graph, with its four matrix products in 8 bits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

# Without VNNI, x86 adds pairs of 8-bit products in 16 bits. Larger weights would overflow there.
_LARGEST_WEIGHT = 64
_OPSET, _IR_VERSION = 20, 9


def quantize(rows: np.ndarray, largest: int) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers up to `largest` in size, and the step of each row."""
    steps = (np.abs(rows).max(axis=1) / largest).clip(1e-12).astype(np.float32)
    return np.rint(rows / steps[:, None]).astype(np.int8), steps


def layer_graph(
    weights: Mapping[str, np.ndarray], heads: int, epsilon: float, by_distance: np.ndarray | None
) -> bytes:
    """From `x` [windows, tokens, width] to the same shape.

    `by_distance` [heads, 2 * length - 1] is MPNet's bias for the attention to a token that far on.
    """
    graph, width = _Graph(), len(weights["query.bias"])

    def linear(x: str, *names: str) -> str:
        return graph.linear(
            x, *(np.concatenate([weights[f"{n}.{p}"] for n in names]) for p in ("weight", "bias"))
        )

    def add_and_norm(x: str, change: str, name: str) -> str:
        parts = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return graph.op("LayerNormalization", graph.op("Add", x, change), *parts, epsilon=epsilon)

    packed = linear("x", "query", "key", "value")
    packed = graph.op("Reshape", packed, np.array([0, 0, 3, heads, width // heads]))
    packed = graph.op("Transpose", packed, perm=[2, 0, 3, 1, 4])
    query, key, value = (graph.op("Gather", packed, np.array(part)) for part in range(3))
    scores = graph.op("MatMul", query, graph.op("Transpose", key, perm=[0, 1, 3, 2]))
    scores = graph.op("Mul", scores, np.float32((width // heads) ** -0.5))
    if by_distance is not None:
        tokens = graph.op("Gather", graph.op("Shape", "x"), np.array(1))
        places = graph.op("Range", np.array(0), tokens, np.array(1))
        distances = graph.op("Sub", places, graph.op("Unsqueeze", places, np.array([1])))
        distances = graph.op("Add", distances, np.array(by_distance.shape[1] // 2))
        scores = graph.op("Add", scores, graph.op("Gather", by_distance, distances, axis=1))
    mixed = graph.op("MatMul", graph.op("Softmax", scores), value)
    mixed = graph.op("Transpose", mixed, perm=[0, 2, 1, 3])
    mixed = graph.op("Reshape", mixed, np.array([0, 0, width]))
    x = add_and_norm("x", linear(mixed, "merge"), "merge_norm")
    x = add_and_norm(x, linear(graph.op("Gelu", linear(x, "up")), "down"), "down_norm")
    return graph.serialize(x, ["windows", "tokens", width])


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node on names or arrays, and return the name of its output."""
        names = [own if isinstance(own, str) else self._constant(own) for own in inputs]
        output = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def linear(self, x: str, weight: np.ndarray, bias: np.ndarray) -> str:
        """Each token has its own step, where DynamicQuantizeLinear has one for the batch."""
        whole, steps = quantize(weight, _LARGEST_WEIGHT)
        largest = self.op("ReduceMax", self.op("Abs", x), np.array([-1]))
        step = self.op("Mul", self.op("Max", largest, np.float32(1e-12)), np.float32(1 / 127))
        zero = np.uint8(128)
        x = self.op("QuantizeLinear", self.op("Div", x, step), np.float32(1), zero)
        x = self.op("Cast", self.op("MatMulInteger", x, whole.T, zero), to=TensorProto.FLOAT)
        return self.op("Add", self.op("Mul", self.op("Mul", x, steps), step), bias)

    def serialize(self, output: str, shape: list[Any]) -> bytes:
        x, y = (helper.make_tensor_value_info(n, TensorProto.FLOAT, shape) for n in ("x", output))
        graph = helper.make_graph(self.nodes, "layer", [x], [y], self.constants)
        opsets = [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return model.SerializeToString()

    def _constant(self, array: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(array), name))
        return name
