"""The first half of `model.onnx`: from token ids to what the student reads in each text."""

from collections.abc import Sequence
from functools import reduce
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from mlclf.export.builder import FLOAT, INT32, INT64, Builder, Signature, Value
from mlclf.export.linear_part import PAIR_MULTIPLIER, Table
from mlclf.export.student import KERNEL_SIZES, SLOPE, Student
from mlclf.inference.exported import Runner

INPUTS: dict[str, Signature] = {
    "input_ids": (INT64, ["texts", "tokens"]),
    "attention_mask": (INT64, ["texts", "tokens"]),
}
_END = 1 << 62

Tensor = TypeVar("Tensor", Value, np.ndarray)


class Readings(NamedTuple, Generic[Tensor]):
    """Values in a graph, or the arrays that they come to."""

    linear: Tensor  # [texts, labels] logits
    network: Tensor  # [texts, labels] logits
    known: Tensor  # [texts, 1] 1 if it has a whole word that the tokenizer knows, else 0
    length: Tensor  # [texts, 1] in tokens
    commonness: Tensor  # [texts, 1] high if its terms were common in training


def read(graph: Builder, student: Student) -> Readings[Value]:
    ids = graph.Pad(graph.Mul(*INPUTS), [0, 0, 0, max(KERNEL_SIZES)])  # padding has the id 0
    length = graph.ReduceSum(graph.Cast(graph.Sign(ids), to=FLOAT), [1])
    first, second = graph.Slice(ids, [0], [-1], [1]), graph.Slice(ids, [1], [_END], [1])
    keys = first, graph.Add(graph.Mul(first, PAIR_MULTIPLIER), second)
    terms = [_terms(graph, *own) for own in zip(student.linear[:2], keys, strict=True)]
    idfs = [table.terms.idf for table in student.linear[:2]]
    common = [
        _sum(graph, idf.max(initial=0) - idf, own) for idf, own in zip(idfs, terms, strict=True)
    ]
    has_word = graph.GreaterOrEqual(graph.ReduceMax(ids, [1]), student.pieces.first_word)
    return Readings(
        linear=_linear(graph, student, terms, length),
        network=_network(graph, student, ids),
        known=graph.Cast(has_word, to=FLOAT),
        length=length,
        commonness=graph.Div(graph.Add(*common), graph.Max(length, 1.0)),
    )


def measure(student: Student, texts: Sequence[str]) -> Readings[np.ndarray]:
    """By the graph itself, so that what is tuned on these is tuned for the stored weights."""
    graph = Builder()
    values = read(graph, student)._asdict()
    outputs = {name: (value, (FLOAT, ["texts", name])) for name, value in values.items()}
    runner = Runner(student.pieces.json, graph.serialize(INPUTS, outputs, {}))
    return Readings(**runner.run(texts)[0])


def _terms(graph: Builder, table: Table, keys: Value) -> Value:
    """[texts, tokens]: the row of the term at each token, from 1; or 0 for none."""
    size, slots = table.terms.size, table.terms.slots
    places = graph.CumSum(graph.integers(np.diff(slots, prepend=[0, 0])), 0)
    rows = graph.Range(np.int32(0), np.int32(len(slots) + 1), np.int32(1))
    by_slot = graph.ScatterElements(graph.full([size], np.int32(0)), places, rows)
    return _look_up(graph, by_slot, graph.BitwiseAnd(keys, size - 1))


def _linear(graph: Builder, student: Student, terms: list[Value], length: Value) -> Value:
    """Each term adds its weights to its few labels, so many labels cost no more than few."""
    tables, intercepts = student.linear[:2], student.linear.intercepts
    sums, squares = graph.Mul(length, graph.full([len(intercepts)], np.float32(0))), []
    for table, rows in zip(tables, terms, strict=True):
        labels = graph.Gather(graph.integers(_after_none(table.labels), INT32), rows)
        weights = graph.Gather(graph.weights(_after_none(table.weights)), rows)
        flat = graph.Flatten(labels), graph.Flatten(weights)  # [texts, tokens * width]
        sums = graph.ScatterElements(sums, *flat, axis=1, reduction="add")
        squares.append(_sum(graph, table.terms.idf.astype(np.float32) ** 2, rows))
    norm = graph.Sqrt(graph.Max(graph.Add(*squares), 1e-9))
    return graph.Add(graph.Div(sums, norm), graph.floats(intercepts))


def _network(graph: Builder, student: Student, ids: Value) -> Value:
    """A window is a sum of rows from tables of vectors times taps, which are made at loading."""
    weights, bias = student.network, student.network["bias"][0]
    rows = _look_up(graph, graph.integers(student.vector_rows, INT32), ids)
    vectors = graph.weights(weights["vectors.0.weight"])
    taps = iter(np.split(weights["taps"][0], sum(KERNEL_SIZES)))  # each [filters, dim]
    maxima = []
    for size in KERNEL_SIZES:
        under_taps = []
        for tap in range(size):
            table = graph.MatMul(vectors, graph.Transpose(graph.weights(next(taps))))
            tokens = graph.Slice(rows, [tap], [tap + 1 - size or _END], [1])
            under_taps.append(graph.Gather(table, tokens))  # [texts, windows, filters]
        maxima.append(graph.ReduceMax(reduce(graph.Add, under_taps), [1], keepdims=0))
    features = graph.Add(graph.Concat(*maxima, axis=1), graph.floats(bias))
    head = graph.weights(weights["head.weight"][0]), graph.floats(weights["head.bias"][0])
    return graph.Gemm(graph.LeakyRelu(features, alpha=SLOPE), *head, transB=1)


def _sum(graph: Builder, by_term: np.ndarray, rows: Value) -> Value:
    """[texts, 1]. Whole numbers add up the same in any order, and so under any padding."""
    step = float(by_term.max(initial=1)) / 255
    steps = graph.integers(_after_none(np.ceil(by_term / step).clip(0, 255).astype(int)), INT32)
    total = graph.ReduceSum(_look_up(graph, steps, rows), [1])
    return graph.Mul(graph.Cast(total, to=FLOAT), step)


def _look_up(graph: Builder, table: Value, indices: Value) -> Value:
    """`table[indices]` for a table of one axis. `Gather` would copy each number by a call."""
    found = graph.GatherElements(table, graph.Reshape(indices, [-1]))
    return graph.Reshape(found, graph.Shape(indices))


def _after_none(table: np.ndarray) -> np.ndarray:
    """With a first row of zeros, for the tokens where no known term starts."""
    return np.insert(table, 0, 0, axis=0)
