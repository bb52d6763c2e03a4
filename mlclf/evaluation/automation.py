"""How many texts a model can answer with no review, and how precise those answers are."""

from typing import Any

import numpy as np
from scipy import special

_CUTS = np.append(0, special.expit(np.linspace(-4, 14, 361)))  # of confidence
_FEWEST_LABELS = 10  # the first few answers only make the curve jump


class Automation:
    """Running totals, by confidence, of the texts, their given labels and the right ones."""

    def __init__(self) -> None:
        self._bins = np.zeros((3, len(_CUTS)))
        self._answered: np.ndarray | None = None  # the same totals under the model's own rule

    def add(self, confidence: np.ndarray, counts: np.ndarray, review: np.ndarray | None) -> None:
        """`counts` is [3, texts]: each text's weight, and its given and right labels by weight."""
        places = _CUTS.searchsorted(confidence, "right") - 1
        self._bins += [np.bincount(places, row, len(_CUTS)) for row in counts]
        if review is not None:
            self._answered = counts @ ~review + (0 if self._answered is None else self._answered)

    def curve(self, points: int = 10) -> list[dict[str, float]]:
        """The precision of the surest texts, at about so many even steps of their share."""
        texts, given, hits = self._bins[:, ::-1].cumsum(axis=1)
        if not given[-1]:
            return []
        steps = np.unique(texts.searchsorted(np.linspace(0, texts[-1], points + 1)[1:]))
        return [
            {
                "min_confidence": float(_CUTS[::-1][step]),
                "answered_share": float(texts[step] / texts[-1]),
                "precision": float(hits[step] / given[step]),
            }
            for step in steps[given[steps] >= min(_FEWEST_LABELS, given[-1])]
        ]

    def figures(self) -> dict[str, Any]:
        """Nothing for a model with no rule for review."""
        if self._answered is None:
            return {}
        texts, given, hits = self._answered.tolist()
        return {
            "answered_share": texts / (float(self._bins[0].sum()) or 1),
            "answered_precision": hits / given if given else None,
            "review_curve": self.curve(),
        }
