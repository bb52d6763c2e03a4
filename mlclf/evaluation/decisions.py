"""From probabilities to labels: thresholds tuned for a metric, and a rule for review."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
import pydantic
from scipy import sparse

from mlclf.errors import InputError, unknown
from mlclf.evaluation.metrics import f1, jaccard
from mlclf.settings import setting

Metric = Literal["micro_f1", "macro_f1", "jaccard", "hamming_loss", "subset_accuracy"]

_GRID = np.linspace(0.02, 0.98, 49)
_PSEUDO_TEXTS = 20  # a label with this many validation texts moves halfway to its own threshold


def _underscored(value: Any) -> Any:
    return value.lower().replace("-", "_") if isinstance(value, str) else value


def _pairs(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): weight for key, weight in value.items()}
    if not isinstance(value, str):
        return value
    pairs = (pair.rpartition(":") for pair in value.replace("，", ",").split(",") if pair)
    return {name.strip(): weight for name, _, weight in pairs}


@dataclass(frozen=True)
class DecisionSettings:
    metric: Annotated[
        Metric, pydantic.BeforeValidator(_underscored), setting("what thresholds are tuned for")
    ] = "micro_f1"
    min_labels: Annotated[int | None, setting("fewest labels a text gets", 0)] = None
    max_labels: Annotated[int | None, setting("most labels a text gets", 1)] = None
    label_weights: Annotated[
        Annotated[dict[str, pydantic.PositiveFloat], pydantic.BeforeValidator(_pairs)] | None,
        setting("how much worse missing a label is than usual, as name:3,other:0.5"),
    ] = None


@dataclass(frozen=True)
class Rule:
    """A text gets the labels above their thresholds, within `least` and `most` of them."""

    thresholds: np.ndarray  # [labels]
    least: int
    most: int
    review_below: float | None = None  # answers less sure than this go to a person

    def choose(self, scores: np.ndarray) -> np.ndarray:
        chosen = scores > self.thresholds
        counts = np.count_nonzero(chosen, axis=1)
        for bound, texts in (self.least, counts < self.least), (self.most, counts > self.most):
            if texts.any():
                chosen[texts] = _top(self._leads(scores)[texts], bound)
        return chosen

    def to_review(self, scores: np.ndarray, chosen: np.ndarray) -> np.ndarray | None:
        return None if self.review_below is None else sureness(scores, chosen) < self.review_below

    def _leads(self, scores: np.ndarray) -> np.ndarray:
        """Each label's odds over the odds of its threshold."""
        return scores / (1 - scores + 1e-9) * ((1 - self.thresholds) / self.thresholds)


def check(
    settings: DecisionSettings, label_counts: tuple[int, int], classes: Sequence[Any]
) -> tuple[int, int, np.ndarray]:
    """The fewest and most labels a text may get, and each label's weight.

    `label_counts` is their range in training: if every text had a label, so will every answer.
    """
    least = min(label_counts[0], 1) if settings.min_labels is None else settings.min_labels
    most = settings.max_labels or (max(least, 1) if label_counts[1] == 1 else len(classes))
    most = min(most, len(classes))
    if least > most:
        raise InputError(f"min_labels={least}, but a text can get {most} labels at most.")
    names, weights = [str(name) for name in classes], settings.label_weights or {}
    for name in weights.keys() - names:
        raise unknown("label", name, names)
    return least, most, np.array([weights.get(name, 1.0) for name in names])


def tune(
    scores: np.ndarray,
    truth: np.ndarray,
    settings: DecisionSettings,
    label_counts: tuple[int, int],
    classes: Sequence[Any],
) -> Rule:
    """The rule that does best on validation scores. A weight divides its label's threshold odds."""
    least, most, weights = check(settings, label_counts, classes)
    thresholds = np.full(len(classes), 0.5)
    if least < most and truth.any():
        shared = _best_threshold(_Candidates(scores, truth, least, most), settings.metric)
        thresholds[:] = (
            _per_label(scores, truth, shared) if settings.metric == "macro_f1" else shared
        )
    odds = thresholds / (1 - thresholds) / weights
    return Rule((odds / (1 + odds)).astype(np.float32), least, most)


def merit(metric: Metric, truth: np.ndarray, chosen: np.ndarray) -> float:
    """A metric of dense answers, turned so that higher is better and 1 is perfect."""
    texts, labels = np.nonzero(chosen)
    return merit_of_cells(
        metric, texts, labels, truth[texts, labels], truth.sum(axis=1), truth.sum(axis=0)
    )


def break_even(logits: np.ndarray, truth: sparse.csr_array, exclusive: bool) -> float:
    """Micro-F1 when as many labels are chosen as are true, so that it needs no threshold."""
    texts, labels = truth.nonzero()
    if exclusive or not len(texts):
        return float(np.sum(logits.argmax(axis=1)[texts] == labels) / max(len(texts), 1))
    cut = np.partition(logits.ravel(), -len(texts))[-len(texts)]
    return float(f1(np.sum(logits[texts, labels] >= cut), len(texts), np.sum(logits >= cut)))


def sureness(scores: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The score of a text's weakest label; for an empty answer, the chance that it is right."""
    weakest = np.where(chosen, scores, 1).min(axis=1)
    return np.where(chosen.any(axis=1), weakest, 1 - scores.max(axis=1))


def with_review(rule: Rule, scores: np.ndarray, truth: np.ndarray, min_precision: float) -> Rule:
    """The rule that answers as many texts as it can at this precision, and leaves the rest.

    The precision must hold by a standard error, so that it carries over to new texts.
    """
    chosen = rule.choose(scores)
    sure = sureness(scores, chosen)
    order = np.argsort(-sure, kind="stable")
    given = chosen.sum(axis=1)[order].cumsum().clip(1)
    precision = (chosen & truth).sum(axis=1)[order].cumsum() / given
    holds = precision - np.sqrt(min_precision * (1 - min_precision) / given) >= min_precision
    holds[:-1] &= np.diff(sure[order]) < 0  # texts that tie are answered together or not at all
    if not holds.any():
        raise InputError(f"No answers on these texts reach a precision of {min_precision}.")
    return replace(rule, review_below=float(sure[order[np.flatnonzero(holds)[-1]]]))


class _Candidates:
    """The few cells that any threshold of the grid could choose."""

    def __init__(self, scores: np.ndarray, truth: np.ndarray, least: int, most: int) -> None:
        forced = _top(scores, least)
        self.texts, self.labels = np.nonzero(forced | (scores > _GRID[0]) & _top(scores, most))
        self.scores = np.where(forced, np.inf, scores)[self.texts, self.labels]
        self.right = truth[self.texts, self.labels]
        self.true_counts = truth.sum(axis=1), truth.sum(axis=0)

    def merit(self, metric: Metric, threshold: float) -> float:
        on = self.scores > threshold
        return merit_of_cells(
            metric, self.texts[on], self.labels[on], self.right[on], *self.true_counts
        )


def _best_threshold(candidates: _Candidates, metric: Metric) -> float:
    """The peak of the smoothed curve, drawn toward 0.5 where so few texts make it luck."""
    merits = np.array([candidates.merit(metric, threshold) for threshold in _GRID])
    support = candidates.true_counts[0].sum()
    reach = np.clip(1.5 / np.sqrt(support), 0.02, 0.15)
    closeness = np.exp(-0.5 * ((_GRID[:, None] - _GRID) / reach) ** 2)
    smoothed = closeness @ merits / closeness.sum(axis=1)
    peak = _GRID[np.argmax(smoothed - 1e-9 * np.abs(_GRID - 0.5))]
    return float(0.5 + (peak - 0.5) * support**2 / (support**2 + _PSEUDO_TEXTS**2))


def _per_label(scores: np.ndarray, truth: np.ndarray, shared: float) -> np.ndarray:
    """Each label's best threshold for its own F1, shrunk toward the shared one."""
    support = truth.sum(axis=0)
    answers = (scores > threshold for threshold in _GRID)
    f1s = np.array([f1((on & truth).sum(axis=0), support, on.sum(axis=0)) for on in answers])
    own = _GRID[np.argmax(f1s - 1e-9 * np.abs(_GRID - shared)[:, None], axis=0)]
    return shared + (own - shared) * support / (support + _PSEUDO_TEXTS)


def merit_of_cells(
    metric: Metric,
    texts: np.ndarray,
    labels: np.ndarray,
    right: np.ndarray,
    true_by_text: np.ndarray,
    true_by_label: np.ndarray,
) -> float:
    """The same from the chosen cells, whether each is right, and the counts of true labels."""
    groups, true = (labels, true_by_label) if metric == "macro_f1" else (texts, true_by_text)
    hits, given = np.bincount(groups, right, len(true)), np.bincount(groups, minlength=len(true))
    mistakes = true + given - 2 * hits
    match metric:
        case "micro_f1":
            return float(f1(hits.sum(), true.sum(), given.sum()))
        case "macro_f1":
            return float(f1(hits, true, given).mean())
        case "jaccard":
            return float(jaccard(hits, true, given).mean())
        case "hamming_loss":
            return float(1 - mistakes.mean() / len(true_by_label))
        case "subset_accuracy":
            return float(np.mean(mistakes == 0))


def _top(values: np.ndarray, count: int) -> np.ndarray:
    """True at the `count` highest values of each row; the earlier label wins a tie."""
    top = np.full(values.shape, count >= values.shape[1])
    if count == 1:
        top[np.arange(len(values)), values.argmax(axis=1)] = True
    elif 1 < count < values.shape[1]:
        np.put_along_axis(top, np.argsort(-values, axis=1, kind="stable")[:, :count], True, axis=1)
    return top
