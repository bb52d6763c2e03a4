"""What a search leaves behind: trials, steps and the best point."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from optimizers.selection import best_apart
from optimizers.spaces import Space

# Diversity is read from at most this many coordinates, so it costs nothing beside a long move.
DIVERSITY_COORDINATES = 512


class Step(NamedTuple):
    """One line of a history: a move of the whole swarm, or one finished trial."""

    evaluations: int
    best: float
    mean: float
    diversity: float


def diversity(points: np.ndarray) -> float:
    """Root mean square distance from the points' centre, per coordinate."""
    sample = points[:, :: 1 + points.shape[1] // DIVERSITY_COORDINATES]
    offsets = sample - np.add.reduce(sample) / len(sample)
    return math.sqrt(np.vdot(offsets, offsets) / offsets.size)


@dataclass(eq=False)
class Trial:
    """One evaluation. An objective receives it by naming a parameter `trial`."""

    number: int
    params: Any
    point: np.ndarray = field(repr=False)  # in the space's unit cube
    codes: np.ndarray = field(repr=False)  # a number per parameter
    state: Literal["running", "complete", "stopped", "failed"] = "running"
    value: float = math.inf
    error: str | None = None
    seconds: float = 0.0
    scores: list[float] = field(default_factory=list, repr=False)
    data: dict[str, Any] = field(default_factory=dict, repr=False)
    # The bar for each intermediate score travels with the trial, so a worker asks nobody.
    cutoffs: list[float] = field(default_factory=list, repr=False)

    def should_stop(self, score: float) -> bool:
        """Record the next intermediate score (lower is better); True if the trial is hopeless."""
        self.scores.append(float(score) if math.isfinite(score) else math.inf)
        step = len(self.scores) - 1
        if step < len(self.cutoffs) and min(self.scores) > self.cutoffs[step]:
            self.state = "stopped"
        return self.state == "stopped"

    @property
    def finished(self) -> bool:
        """Whether its value or error has been told; `state` turns "stopped" before that."""
        return self.value < math.inf or self.error is not None

    @property
    def rank(self) -> tuple[bool, float]:
        """Sorts complete trials first, then stopped ones, then the rest."""
        return self.state != "complete", self.value


@dataclass
class Result:
    """The best point `x`, its value `fun`, and how the search went."""

    space: Space = field(repr=False)
    x: Any = None
    fun: float = math.inf
    nfev: int = 0
    failures: int = 0
    reason: str = "running"
    first_failure: str | None = field(default=None, repr=False)
    history: list[Step] = field(default_factory=list, repr=False)
    trials: list[Trial] = field(default_factory=list, repr=False)  # in the order they finished
    best_trial: Trial | None = field(default=None, repr=False)

    def add_failure(self, error: str | None, count: int = 1) -> None:
        self.failures += count
        self.first_failure = self.first_failure or error

    def best_apart(self, k: int, min_distance: float | None = None) -> list[Trial]:
        """The k best complete trials that are not neighbours, best first."""
        complete = [trial for trial in self.trials if trial.state == "complete"]
        values = [trial.value for trial in complete]
        rows = best_apart(places(self.space, complete), values, k, min_distance)
        return [complete[row] for row in rows]


def places(space: Space, trials: Sequence[Trial]) -> np.ndarray:
    """Where the trials lie in the unit cube."""
    return space.encode(np.reshape([trial.codes for trial in trials], (-1, space.owners[-1] + 1)))
