"""Asking the slow members only about the texts that the quick ones are unsure of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mlclf.inference.calibration import Calibration
from mlclf.inference.scorers.base import Scorer


@dataclass(frozen=True)
class Cascade:
    """The bar is fixed in training, so a text's answer never depends on the texts beside it."""

    calibration: Calibration  # of the quick members alone
    most_doubt: float  # that they may have of a text and still answer it

    def asks(self, quick_scores: np.ndarray) -> np.ndarray:
        return doubt(quick_scores) > self.most_doubt


def whole_mix(
    calibration: Calibration,
    scorers: Sequence[Scorer],
    quick: Sequence[np.ndarray],
    rows: np.ndarray,
    slow_logits: Callable[[int], np.ndarray],
) -> np.ndarray:
    """The probabilities of these rows under every member.

    `quick` has the quick members' logits of all rows. `slow_logits` takes a slow member's place
    among the scorers, and gives its logits of just these rows.
    """
    known = iter(quick)
    return calibration.probabilities(
        [slow_logits(at) if own.slow else next(known)[rows] for at, own in enumerate(scorers)]
    )


def doubt(scores: np.ndarray) -> np.ndarray:
    """For each text, the summed variance of its labels."""
    return (scores * (1 - scores)).sum(axis=1)
