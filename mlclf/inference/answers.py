"""A model's answers: dense, or only for the labels that each text shortlists."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from mlclf.data.targets import label_lists
from mlclf.inference.calibration import likeliest
from mlclf.inference.shortlists import spread


@dataclass
class Answers:
    """What a model says of some texts. A model with shortlists lists a few labels, others all."""

    classes: Sequence[Any]
    listed_scores: np.ndarray  # [texts, listed]
    listed_chosen: np.ndarray  # [texts, listed]
    unknown: np.ndarray  # [texts] true where the model knows no token
    review: np.ndarray | None  # [texts] true where a person should look; None without such a rule
    cut: np.ndarray  # [texts] true where a text is longer than max_tokens
    columns: np.ndarray | None = None  # [texts, listed] the labels, in order, unless all are listed

    @cached_property
    def scores(self) -> np.ndarray:
        """[texts, labels] calibrated probabilities."""
        return self._of_every_label(self.listed_scores)

    @cached_property
    def chosen(self) -> np.ndarray:
        """[texts, labels]"""
        return self._of_every_label(self.listed_chosen)

    @cached_property
    def labels(self) -> list[list[Any]]:
        """Each text's labels, likeliest first."""
        return label_lists(self.listed_chosen, self.listed_scores, self.classes, self.columns)

    def best(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The columns and the scores of each text's likeliest listed labels, likeliest first."""
        scores = self.listed_scores
        best = likeliest(scores, count)  # far quicker than sorting a thousand labels
        order = np.lexsort((best, -np.take_along_axis(scores, best, axis=1)))
        best = np.take_along_axis(best, order, axis=1)
        columns = best if self.columns is None else np.take_along_axis(self.columns, best, axis=1)
        return columns, np.take_along_axis(scores, best, axis=1)

    def times_given(self, rows: np.ndarray) -> np.ndarray:
        """For each label, how many of these texts get it."""
        chosen = self.listed_chosen[rows]
        if self.columns is None:
            return chosen.sum(axis=0)
        return np.bincount(self.columns[rows][chosen], minlength=len(self.classes))

    def take(self, rows: slice) -> "Answers":
        taken: list[Any] = [None if own is None else own[rows] for own in self._by_text]
        return Answers(self.classes, *taken)

    @staticmethod
    def joined(parts: Sequence["Answers"]) -> "Answers":
        if len(parts) == 1:
            return parts[0]
        by_field = zip(*(part._by_text for part in parts), strict=True)
        joined: list[Any] = [None if own[0] is None else np.concatenate(own) for own in by_field]
        return Answers(parts[0].classes, *joined)

    @property
    def _by_text(self) -> list[Any]:
        return [getattr(self, field.name) for field in fields(self)[1:]]

    def _of_every_label(self, listed: np.ndarray) -> np.ndarray:
        return listed if self.columns is None else spread(listed, self.columns, len(self.classes))
