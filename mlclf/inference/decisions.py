"""From probabilities to labels, and to the answers that a person should review."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Gt

from mlclf.data.taxonomy import Taxonomy
from mlclf.settings import Parsed, setting

Metric = Literal["micro_f1", "macro_f1", "jaccard", "hamming_loss", "subset_accuracy"]
EVERY_LABEL = "*"


def _underscored(value: Any) -> Any:
    return value.lower().replace("-", "_") if isinstance(value, str) else value


def label_pairs(value: Any) -> Any:
    """A mapping from `name:3,other:0.5`."""
    if isinstance(value, Mapping):
        return {str(key): weight for key, weight in value.items()}
    if not isinstance(value, str):
        return value
    pairs = (pair.rpartition(":") for pair in value.replace("，", ",").split(",") if pair)
    return {name.strip(): weight for name, _, weight in pairs}


@dataclass(frozen=True)
class DecisionSettings:
    metric: Annotated[Metric, Parsed(_underscored), setting("what thresholds are tuned for")] = (
        "micro_f1"
    )
    min_labels: Annotated[int | None, setting("fewest labels a text gets", 0)] = None
    max_labels: Annotated[int | None, setting("most labels a text gets", 1)] = None
    label_weights: Annotated[
        Annotated[dict[str, Annotated[float, Gt(0)]], Parsed(label_pairs)] | None,
        setting("how much worse missing a label is than usual, as name:3,other:0.5"),
    ] = None


@dataclass(frozen=True)
class Rule:
    """A text gets the labels above their thresholds, within `least` and `most` of them."""

    thresholds: np.ndarray  # [labels]
    least: int
    most: int

    def at(self, columns: np.ndarray) -> "Rule":
        """For scores [texts, listed] of these labels of each text."""
        return replace(self, thresholds=self.thresholds[columns])

    def choose(self, scores: np.ndarray, taxonomy: Taxonomy | None = None) -> np.ndarray:
        scores = taxonomy.reconcile(scores) if taxonomy else scores
        chosen = scores > self.thresholds
        counts = np.count_nonzero(chosen, axis=1)
        for bound, texts in (self.least, counts < self.least), (self.most, counts > self.most):
            if texts.any():
                chosen[texts] = top(self._odds_ratios(scores)[texts], bound)
        return taxonomy.enforce(chosen, scores) if taxonomy else chosen

    def _odds_ratios(self, scores: np.ndarray) -> np.ndarray:
        """Each label's odds over the odds of its threshold."""
        return scores / (1 - scores + 1e-9) * ((1 - self.thresholds) / self.thresholds)


@dataclass(frozen=True)
class Review:
    """An answer goes to a person if it is unsure, or if its text is off-topic."""

    below: float  # the least confidence of an automatic answer
    min_precision: float | None  # what it was tuned to reach over all labels, if on record
    label_precision: dict[str, float] = field(default_factory=dict)  # and for single labels
    label_below: dict[str, float] = field(default_factory=dict)  # those labels' least scores
    empty_below: float = 0.0  # the least confidence of an empty answer
    strangest: float | None = None  # the most `Baseline.strangeness` of an automatic answer
    answered_share: float | None = None  # of the texts that tuned it

    def unsure(self, scores: np.ndarray, chosen: np.ndarray, classes: Sequence[Any]) -> np.ndarray:
        least = np.where(chosen.any(axis=1), self.below, max(self.below, self.empty_below))
        unsure = confidence(scores, chosen) < least
        if self.label_below:
            by_label = np.array([self.label_below.get(str(name), 0) for name in classes])
            unsure |= (chosen & (scores < by_label)).any(axis=1)
        return unsure


def confidence(scores: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The score of a text's weakest label; for an empty answer, the chance that it is right."""
    weakest = np.where(chosen, scores, 1).min(axis=1)
    return np.where(chosen.any(axis=1), weakest, 1 - scores.max(axis=1))


def top(values: np.ndarray, count: int) -> np.ndarray:
    """True at the `count` highest values of each row; the earlier label wins a tie."""
    best = np.full(values.shape, count >= values.shape[1])
    if count == 1:
        best[np.arange(len(values)), values.argmax(axis=1)] = True
    elif 1 < count < values.shape[1]:
        np.put_along_axis(best, np.argsort(-values, axis=1, kind="stable")[:, :count], True, axis=1)
    return best
