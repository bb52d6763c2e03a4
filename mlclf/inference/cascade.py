"""Asking the slow members only about the texts that the quick ones are unsure of."""

from dataclasses import dataclass

import numpy as np

from mlclf.inference.calibration import Calibration


@dataclass(frozen=True)
class Cascade:
    """The bar is fixed in training, so a text's answer never depends on the texts beside it."""

    calibration: Calibration  # of the quick members alone
    most_doubt: float  # that they may have of a text and still answer it

    def asks(self, quick_scores: np.ndarray) -> np.ndarray:
        return doubt(quick_scores) > self.most_doubt


def doubt(scores: np.ndarray) -> np.ndarray:
    """For each text, the summed variance of its labels."""
    return (scores * (1 - scores)).sum(axis=1)
