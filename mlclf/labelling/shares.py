"""Whether a share of some texts has changed since training."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Share:
    now: float
    usual: float | None  # None where nothing is on record
    alarm: bool  # whether it has changed enough to call for retraining

    def __str__(self) -> str:
        return f"{self.now:.1%}" + ("" if self.usual is None else f" (usually {self.usual:.1%})")


def effect(now: ArrayLike, usual: ArrayLike) -> np.ndarray:
    """Cohen's h: a difference of shares on a scale where chance moves them all alike."""
    return 2 * (np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(usual)))


def standard_error(texts: int, usual_texts: int) -> float:
    """Of `effect`, between samples of these sizes."""
    return float(np.sqrt(1 / texts + 1 / usual_texts))
