"""What a search leaves behind: trials, steps, the front and the best point."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import moocore
import numpy as np
from numpy.typing import ArrayLike

from optimizers.constraints import penalize, violation
from optimizers.errors import InfeasibleError, SettingError
from optimizers.pareto import best_first, crowding_distance, extent, normalize
from optimizers.selection import best_apart
from optimizers.spaces import Space, key_of

# Diversity is read from at most this many coordinates, so it costs nothing beside a long move.
DIVERSITY_COORDINATES = 512
# A front of more points than this is thinned where it is most crowded.
MAX_FRONT = 5000
# The default reference point lies this share of the front's extent beyond its worst values.
MARGIN = 0.1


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


def read_values(value: Any, objectives: int) -> tuple[float, ...]:
    """What an objective returned, as a number for each objective. None or NaN fails them all."""
    try:
        given: Any = math.nan if value is None else value
        values = tuple(map(float, given)) if np.ndim(given) else (float(given),)
    except (TypeError, ValueError) as error:
        raise SettingError(f"the objective must return numbers; got {value!r}") from error
    if len(values) == 1 and not math.isfinite(values[0]):
        return values * objectives
    if len(values) != objectives:
        raise SettingError(f"objectives={objectives}, but the objective returned {value!r}")
    return values


@dataclass(eq=False)
class Trial:
    """One evaluation. An objective receives it by naming a parameter `trial`."""

    number: int
    params: Any
    point: np.ndarray = field(repr=False)  # in the space's unit cube
    codes: np.ndarray = field(repr=False)  # a number per parameter
    state: Literal["running", "complete", "stopped", "failed"] = "running"
    values: tuple[float, ...] = ()  # one per objective, unless it is running or failed
    error: str | None = None
    seconds: float = 0.0
    scores: list[float] = field(default_factory=list, repr=False)
    data: dict[str, Any] = field(default_factory=dict, repr=False)
    constraints: list[float] = field(default_factory=list, repr=False)  # its own, met at 0 or less
    resource: Any = field(default=None, repr=False)  # its rung: how much it may spend
    parent: int | None = field(default=None, repr=False)  # the shorter trial that earned this one
    # The bar for each intermediate score travels with the trial, so a worker asks nobody.
    cutoffs: list[float] = field(default_factory=list, repr=False)

    def should_stop(self, score: float) -> bool:
        """Record the next intermediate score (lower is better); True if the trial is hopeless."""
        self.scores.append(float(score) if math.isfinite(score) else math.inf)
        step = len(self.scores) - 1
        if step < len(self.cutoffs) and min(self.scores) > self.cutoffs[step]:
            self.state = "stopped"
        return self.state == "stopped"

    def again(self, **changes: Any) -> "Trial":
        """A trial of the same configuration that has not run yet."""
        kept = {"number": self.number, "resource": self.resource, "parent": self.parent} | changes
        return Trial(params=copy(self.params), point=self.point, codes=self.codes, **kept)

    @property
    def value(self) -> float:
        """The first objective's, or infinity if it has none."""
        return self.values[0] if self.values else math.inf

    @property
    def finished(self) -> bool:
        """Whether its value or error has been told; `state` turns "stopped" before that."""
        return bool(self.values) or self.error is not None

    @property
    def violation(self) -> float:
        return float(violation(np.array(self.constraints))) if self.constraints else 0.0

    @property
    def feasible(self) -> bool:
        return self.violation == 0

    @cached_property
    def key(self) -> bytes:
        return key_of(self.codes)

    @property
    def standing(self) -> tuple[bool, bool, float]:
        """Values are compared only within a standing: complete, feasible and long trials first."""
        return self.state != "complete", not self.feasible, -(self.resource or 0)


class Solution(NamedTuple):
    """A point of a front. A swarm over plain bounds gives it no trial."""

    x: Any
    values: tuple[float, ...]
    trial: Trial | None = None


class Front(Sequence[Solution]):
    """The non-dominated solutions so far, by their first objective. `values` has a row for each."""

    def __init__(self, objectives: int) -> None:
        self.values = np.empty((0, objectives))
        self._solutions = np.empty(0, dtype=object)

    def __len__(self) -> int:
        return len(self._solutions)

    def __getitem__(self, index: Any) -> Any:
        found = self._solutions[index]
        return found if isinstance(found, Solution) else found.tolist()

    def __repr__(self) -> str:
        return f"<Front of {len(self)} solutions in {self.values.shape[1]} objectives>"

    @property
    def x(self) -> list[Any]:
        return [solution.x for solution in self]

    def add(self, solutions: Sequence[Solution]) -> bool:
        """Take those that belong, and drop what they dominate. True if any was taken."""
        if not solutions:
            return False
        values = np.vstack([self.values, [solution.values for solution in solutions]])
        rows = np.flatnonzero(moocore.is_nondominated(values))
        if rows[-1] < len(self):
            return False
        if len(rows) > MAX_FRONT:
            rows = rows[crowding_distance(values[rows]).argsort()[-9 * MAX_FRONT // 10 :]]
        rows = rows[values[rows, 0].argsort(kind="stable")]
        self._solutions = np.append(self._solutions, np.fromiter(solutions, dtype=object))[rows]
        self.values = values[rows]
        return True

    def hypervolume(self, reference: ArrayLike | None = None) -> float:
        """The volume that the front dominates, up to `reference`: higher is better.

        To compare fronts, give them one reference. The default lies just beyond this front.
        """
        if not len(self):
            return 0.0
        if reference is None:
            reference = self.values.max(axis=0) + MARGIN * extent(self.values)
        return float(moocore.hypervolume(self.values, ref=self._read("reference", reference)))

    def pick(
        self, weights: ArrayLike | None = None, *, at_most: Sequence[float | None] | None = None
    ) -> Solution:
        """The solution with the least weighted sum of objectives, each scaled to the front's range.

        With equal weights that is the knee. `at_most` bounds the objectives; None leaves one free.
        """
        allowed: Any = np.ones(len(self), dtype=bool)
        if at_most is not None:
            bounds = self._read("at_most", [np.inf if end is None else end for end in at_most])
            allowed = (self.values <= bounds).all(axis=1)
        if not allowed.any():
            raise InfeasibleError(f"none of the front's {len(self)} solutions is within {at_most}")
        scaled = normalize(self.values)
        shares = np.ones(scaled.shape[1]) if weights is None else self._read("weights", weights)
        if (shares < 0).any() or not shares.any():
            raise SettingError(f"weights must be 0 or more, and not all 0; got {weights!r}")
        return self[int(np.where(allowed, scaled @ shares, np.inf).argmin())]

    def _read(self, name: str, given: ArrayLike) -> np.ndarray:
        numbers = np.asarray(given, dtype=float)
        if numbers.shape != self.values.shape[1:] or np.isnan(numbers).any():
            raise SettingError(f"{name} needs a number for each objective; got {given!r}")
        return numbers


@dataclass
class Result:
    """The best point `x`, its value `fun`, and how the search went.

    With several objectives, `front` is the result, and `x` and `fun` follow the first objective.
    """

    space: Space = field(repr=False)
    front: Front = field(repr=False)
    x: Any = None
    fun: float = math.inf
    nfev: int = 0
    failures: int = 0
    reason: str = "running"
    first_failure: str | None = field(default=None, repr=False)
    history: list[Step] = field(default_factory=list, repr=False)
    trials: list[Trial] = field(default_factory=list, repr=False)  # in the order they finished
    best_trial: Trial | None = field(default=None, repr=False)
    last_gain: int = field(default=0, repr=False)  # `nfev` when the front, if any, last changed
    violation: float = field(default=math.inf, repr=False)  # the least, of any point checked

    @cached_property
    def objectives(self) -> int:
        return self.front.values.shape[1]

    def add_failure(self, error: str | None, count: int = 1) -> None:
        self.failures += count
        self.first_failure = self.first_failure or error

    def best_apart(self, k: int, min_distance: float | None = None) -> list[Trial]:
        """The k best complete and feasible trials that are not neighbours, best first."""
        good = ranked([t for t in self.trials if t.state == "complete" and t.feasible])
        good.sort(key=lambda trial: trial.standing)
        rows = best_apart(places(self.space, good), range(len(good)), k, min_distance)
        return [good[row] for row in rows]


def value_table(trials: Sequence[Trial], objectives: int) -> np.ndarray:
    """A row of values for each trial, infinite if it has none."""
    none = (math.inf,) * objectives
    return np.reshape([trial.values or none for trial in trials], (-1, objectives))


def ranked(trials: Sequence[Trial]) -> list[Trial]:
    """Best first: the feasible by their values, then the rest by violation, then the failed."""
    values = value_table(trials, max([1, *(len(trial.values) for trial in trials)]))
    violations = np.array([trial.violation if trial.values else 0.0 for trial in trials])
    return [trials[row] for row in best_first(penalize(values, violations))]


def places(space: Space, trials: Sequence[Trial]) -> np.ndarray:
    """Where the trials lie in the unit cube."""
    return space.encode(np.reshape([trial.codes for trial in trials], (-1, space.owners[-1] + 1)))
