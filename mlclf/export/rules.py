"""The second half of `model.onnx`: calibration, thresholds, the taxonomy's rules and review.

Each function here does in the graph what its namesake in `inference` or `data` does in NumPy.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from mlclf.data.taxonomy import Taxonomy
from mlclf.export.builder import BOOL, FLOAT, Builder, Signature, Value
from mlclf.export.graph import Readings
from mlclf.inference.calibration import Calibration
from mlclf.inference.decisions import Review, Rule


class Rules(NamedTuple):
    calibration: Calibration
    rule: Rule
    review: Review | None = None
    usual: np.ndarray | None = None  # [3, quantiles] of new texts' commonness, length, top score


def answer(
    graph: Builder, readings: Readings[Value], rules: Rules, taxonomy: Taxonomy
) -> dict[str, tuple[Value, Signature]]:
    """The graph's outputs."""
    scores = probabilities(graph, [readings.linear, readings.network], rules.calibration)
    chosen = enforce(graph, choose(graph, scores, rules.rule), scores, taxonomy)
    shape: list[str | int] = ["texts", len(taxonomy.names)]
    outputs: dict[str, tuple[Value, Signature]] = {
        "scores": (scores, (FLOAT, shape)),
        "chosen": (chosen, (BOOL, shape)),
    }
    if rules.review is not None:
        needed = unsure(graph, scores, chosen, rules.review, taxonomy)
        needed = graph.Or(needed, graph.Less(readings.known, 0.5))
        if rules.usual is not None and rules.review.strangest is not None:
            measures = [readings.commonness, readings.length, graph.ReduceMax(scores, [1])]
            strange = strangeness(graph, measures, rules.usual)
            needed = graph.Or(needed, graph.Greater(strange, rules.review.strangest))
        outputs["review"] = graph.Squeeze(needed, [1]), (BOOL, ["texts"])
    return outputs


def probabilities(graph: Builder, logits: list[Value], calibration: Calibration) -> Value:
    mixed = calibration.biases.astype(np.float32)
    for weight, own in zip(calibration.weights, logits, strict=True):
        mixed = graph.Add(graph.Mul(own, weight), mixed)
    if calibration.exclusive:
        return graph.Softmax(mixed)
    top = graph.ReduceMax(mixed, [1])
    total = graph.Add(top, graph.Log(graph.ReduceSum(graph.Exp(graph.Sub(mixed, top)), [1])))
    against = graph.Sub(graph.Mul(total, calibration.normalization), mixed)
    # ONNX Runtime's `Sigmoid` is too coarse near 0 to rank unlikely labels.
    return graph.Reciprocal(graph.Add(graph.Exp(graph.Clip(against, -60.0, 60.0)), 1.0))


def choose(graph: Builder, scores: Value, rule: Rule) -> Value:
    chosen = graph.Greater(scores, rule.thresholds)
    if rule.least == 0 and rule.most >= len(rule.thresholds):
        return chosen
    odds = graph.Div(scores, graph.Add(graph.Sub(1.0, scores), 1e-9))
    ratios = graph.Mul(odds, graph.Sub(graph.Reciprocal(rule.thresholds), 1.0))
    if rule.most < len(rule.thresholds):
        chosen = graph.And(chosen, top(graph, ratios, rule.most))
    return graph.Or(chosen, top(graph, ratios, rule.least)) if rule.least else chosen


def top(graph: Builder, values: Value, count: int) -> Value:
    _, best = graph.TopK(values, [count], results=2)
    no, yes = graph.full(graph.Shape(values), np.False_), graph.full(graph.Shape(best), np.True_)
    return graph.ScatterElements(no, best, yes, axis=1)


def enforce(graph: Builder, chosen: Value, scores: Value, taxonomy: Taxonomy) -> Value:
    for columns in taxonomy.group_columns.values():
        lineage = taxonomy.lineage[:, columns]
        implied = _times(graph, chosen, lineage)
        own = graph.Where(implied, graph.Gather(scores, graph.integers(columns), axis=1), -1.0)
        losers = graph.And(implied, graph.Not(top(graph, own, 1)))
        chosen = graph.And(chosen, graph.Not(_times(graph, losers, lineage.T)))
    return _times(graph, chosen, taxonomy.lineage) if taxonomy.parents else chosen


def unsure(
    graph: Builder, scores: Value, chosen: Value, review: Review, taxonomy: Taxonomy
) -> Value:
    """[texts, 1]"""
    least = [max(review.below, review.label_below.get(str(name), 0.0)) for name in taxonomy.names]
    weak = _any(graph, graph.And(chosen, graph.Less(scores, np.array(least, np.float32))))
    none_applies = graph.Sub(1.0, graph.ReduceMax(scores, [1]))
    doubtful = graph.Less(none_applies, float(max(review.below, review.empty_below)))
    return graph.Or(weak, graph.And(doubtful, graph.Not(_any(graph, chosen))))


def strangeness(graph: Builder, measures: list[Value], usual: np.ndarray) -> Value:
    """[texts, 1]"""
    commonness, length, top_score = map(rank, [graph] * len(usual), measures, usual)
    length = graph.Mul(graph.Min(length, graph.Sub(1.0, length)), 2.0)
    return graph.Neg(graph.Log(graph.Mul(graph.Mul(commonness, length), top_score)))


def rank(graph: Builder, values: Value, table: np.ndarray) -> Value:
    sides = graph.ReduceSum(graph.Sign(graph.Sub(values, table)), [1])
    return graph.Add(graph.Div(sides, 2.0 * len(table) + 2), 0.5)


def _any(graph: Builder, flags: Value) -> Value:
    return graph.Greater(graph.ReduceMax(graph.Cast(flags, to=FLOAT), [1]), 0.0)


def _times(graph: Builder, flags: Value, matrix: sparse.sparray) -> Value:
    """Booleans [texts, rows] times a sparse boolean matrix [rows, columns]."""
    entries = matrix.tocoo()
    reaching = graph.Gather(graph.Cast(flags, to=FLOAT), graph.integers(entries.row), axis=1)
    columns = graph.Expand(graph.integers(entries.col), graph.Shape(reaching))
    shape = graph.Concat(graph.Shape(flags, end=1), [matrix.shape[1]], axis=0)
    zeros = graph.full(shape, np.float32(0))
    return graph.Greater(
        graph.ScatterElements(zeros, columns, reaching, axis=1, reduction="add"), 0.0
    )
