"""The figures that judge a model's answers, each equal to scikit-learn's where it has one.

Rows count by their weight, and a cell that was not judged counts nowhere. One convention covers
empty rows and columns. A figure with nothing to divide by, such as the precision of a label that
was never predicted, is None; in a macro average it counts as 0. A text with no true label and an
empty answer is right, so its Jaccard is 1.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mlclf.data.targets import Targets
from mlclf.errors import InputError
from mlclf.evaluation.automation import Automation
from mlclf.evaluation.ranking import RANKING_MEASURES, ranking_measures
from mlclf.inference.decisions import Metric, confidence


def f1(hits: ArrayLike, true: ArrayLike, predicted: ArrayLike) -> np.ndarray:
    """Elementwise F1 from counts; 0 where nothing is true or predicted."""
    return _ratio(np.multiply(hits, 2.0), np.add(true, predicted, dtype=float), empty=0.0)


def jaccard(hits: ArrayLike, true: ArrayLike, predicted: ArrayLike) -> np.ndarray:
    """Elementwise intersection over union from counts; 1 where nothing is true or predicted."""
    return _ratio(hits, np.add(true, predicted, dtype=float) - np.asarray(hits), empty=1.0)


class Totals(NamedTuple):
    """The weighted sums that every figure follows from. A further axis may hold resamples."""

    by_label: np.ndarray  # [3, labels]: hits, true and predicted
    by_text: np.ndarray  # [4]: the rows of `text_terms`, summed
    labels: int  # how many were judged in any text

    def figure(self, metric: Metric) -> np.ndarray:
        overlap, exact, texts, cells = self.by_text
        hits, true, predicted = self.by_label.sum(axis=1)
        match metric:
            case "micro_f1":
                return f1(hits, true, predicted)
            case "macro_f1":
                return f1(*self.by_label).sum(axis=0) / max(self.labels, 1)
            case "jaccard":
                return _ratio(overlap, texts)
            case "hamming_loss":
                return _ratio(true + predicted - 2 * hits, cells)
            case "subset_accuracy":
                return _ratio(exact, texts)


class Cells(NamedTuple):
    """Chosen labels, and whether each is right."""

    texts: np.ndarray
    labels: np.ndarray
    right: np.ndarray

    @classmethod
    def judged(cls, targets: Targets, texts: np.ndarray, labels: np.ndarray) -> Self:
        cells = cls(texts, labels, _at(targets.truth, texts, labels))
        return cells.where(~_at(targets.unjudged, texts, labels))

    @classmethod
    def chosen(cls, targets: Targets, chosen: np.ndarray) -> Self:
        return cls.judged(targets, *np.divmod(np.flatnonzero(chosen), chosen.shape[1]))

    def where(self, kept: np.ndarray) -> Self:
        return type(self)(self.texts[kept], self.labels[kept], self.right[kept])


def text_terms(targets: Targets, cells: Cells) -> np.ndarray:
    """[4, texts]: each one's Jaccard, whether it is right, 1, and its judged cells, by weight."""
    hits = np.bincount(cells.texts, cells.right, len(targets))
    predicted = np.bincount(cells.texts, minlength=len(targets))
    overlap = jaccard(hits, np.diff(targets.truth.indptr), predicted)
    judged = len(targets.classes) - np.diff(targets.unjudged.indptr)
    terms = np.stack([overlap, overlap == 1, np.ones(len(targets)), judged])
    return terms * (targets.row_weights * (judged > 0))


def count(targets: Targets, cells: Cells) -> Totals:
    weights, labels = targets.row_weights.astype(float), len(targets.classes)
    hits = np.bincount(cells.labels, weights[cells.texts] * cells.right, labels)
    predicted = np.bincount(cells.labels, weights[cells.texts], labels)
    by_label = np.stack([hits, weights @ targets.truth, predicted])
    return Totals(by_label, text_terms(targets, cells).sum(axis=1), targets.judged.sum())


def score(metric: Metric, targets: Targets, chosen: np.ndarray | Cells) -> float:
    """A metric turned so that higher is better and 1 is perfect."""
    cells = chosen if isinstance(chosen, Cells) else Cells.chosen(targets, chosen)
    return turned(metric, float(count(targets, cells).figure(metric)))


def turned(metric: str, value: float) -> float:
    """A figure as a score, or a score as its figure. Only a loss differs."""
    return 1 - value if metric == "hamming_loss" else value


def break_even(logits: np.ndarray, targets: Targets, exclusive: bool) -> float:
    """Micro-F1 when as many labels are chosen as are true, so that it needs no threshold."""
    if exclusive or not (true := targets.truth.nnz):
        return score("micro_f1", targets, logits == logits.max(axis=1, keepdims=True))
    logits = np.where(targets.unjudged.toarray(), -np.inf, logits)
    return score("micro_f1", targets, logits >= np.partition(logits.ravel(), -true)[-true])


class Tally:
    """Running totals over chunks of texts; its memory does not grow with their number."""

    def __init__(self, label_names: Sequence[str]) -> None:
        self.label_names = list(label_names)
        self.texts = 0
        self._by_label, self._by_text = np.zeros((3, len(label_names))), np.zeros(4)
        self._judged = np.zeros(len(label_names), bool)
        self._rankings = dict.fromkeys(RANKING_MEASURES, 0.0)
        self.automation = Automation()

    @property
    def totals(self) -> Totals:
        return Totals(self._by_label, self._by_text, int(self._judged.sum()))

    @property
    def support(self) -> np.ndarray:
        return self._by_label[1]

    def add(
        self,
        targets: Targets,
        chosen: np.ndarray,
        scores: np.ndarray,
        review: np.ndarray | None = None,
    ) -> None:
        """Count a chunk, given its dense [texts, labels] answers and scores, and any reviews."""
        self._check(targets, chosen, scores)
        cells = Cells.chosen(targets, chosen)
        totals = count(targets, cells)
        self._by_label += totals.by_label
        self._by_text += totals.by_text
        self._judged |= targets.judged
        weights = text_terms(targets, cells)[2]
        for name, values in ranking_measures(targets, scores).items():
            self._rankings[name] += float(values @ weights)
        labels = (np.bincount(cells.texts, own, len(targets)) for own in (None, cells.right))
        counts = np.stack([np.ones(len(targets)), *labels]) * targets.row_weights
        self.automation.add(confidence(scores, chosen), counts, review)
        self.texts += len(targets)

    def figures(self) -> dict[str, float | None]:
        """The overall figures by name. With no texts, all are None."""
        totals, labels, texts = self.totals, self.per_label(), self._by_text[2]
        figures: dict[str, float | None] = {}
        for name, value in _quality(*totals.by_label.sum(axis=1)).items():
            figures[f"micro_{name}"] = value
            figures[f"macro_{name}"] = _share(sum(row[name] or 0 for row in labels), totals.labels)
        for metric in "jaccard", "hamming_loss", "subset_accuracy":
            figures[metric] = float(totals.figure(metric)) if texts else None
        return figures | {name: _share(total, texts) for name, total in self._rankings.items()}

    def per_label(self) -> list[dict[str, Any]]:
        """A row per label, in column order: label, support, predicted, precision, recall, f1."""
        rows = zip(self.label_names, self._by_label.T.tolist(), strict=True)
        return [
            {"label": label, "support": _whole(true), "predicted": _whole(predicted)}
            | _quality(hits, true, predicted)
            for label, (hits, true, predicted) in rows
        ]

    def per_level(self, levels: np.ndarray) -> list[dict[str, Any]]:
        """A row for each depth in a taxonomy, with the figures over its labels."""
        rows, f1s = [], f1(*self._by_label)
        for level in np.unique(levels).tolist():
            own = levels == level
            hits, true, predicted = self._by_label[:, own].sum(axis=1).tolist()
            micro = {f"micro_{k}": value for k, value in _quality(hits, true, predicted).items()}
            macro = {"macro_f1": _share(f1s[own].sum(), self._judged[own].sum())}
            counts = {"level": level, "labels": int(own.sum()), "support": _whole(true)}
            rows.append(counts | micro | macro)
        return rows

    def _check(self, targets: Targets, chosen: np.ndarray, scores: np.ndarray) -> None:
        shape = targets.values.shape
        if not shape == chosen.shape == scores.shape == (shape[0], len(self.label_names)):
            raise InputError(
                f"Truth, answers and scores must each be [texts, {len(self.label_names)}]; "
                f"got {shape}, {chosen.shape} and {scores.shape}."
            )
        if np.isnan(scores).any():
            raise InputError("Some scores are NaN, so the labels cannot be ranked.")


def _at(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return matrix[rows, columns] if len(rows) and matrix.nnz else np.zeros(len(rows), bool)


def _quality(hits: float, true: float, predicted: float) -> dict[str, float | None]:
    return {
        "precision": _share(hits, predicted),
        "recall": _share(hits, true),
        "f1": _share(2 * hits, true + predicted),
    }


def _whole(count: float) -> float:
    """A count is whole unless its rows have weights."""
    return int(count) if count.is_integer() else count


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _ratio(part: ArrayLike, whole: np.ndarray, empty: float = 0.0) -> np.ndarray:
    result = np.full(np.broadcast(part, whole).shape, empty)
    return np.divide(part, whole, out=result, where=whole != 0)
