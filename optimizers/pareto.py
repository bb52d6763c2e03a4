"""Several objectives: the points that no other beats in all of them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import moocore
import numpy as np
from numpy.typing import ArrayLike

from optimizers.errors import InfeasibleError, SettingError

if TYPE_CHECKING:
    from optimizers.result import Trial

# A front of more points than this is thinned where it is most crowded.
MAX_FRONT = 5000
# The default reference point lies this share of the front's extent beyond its worst values.
MARGIN = 0.1


class Solution(NamedTuple):
    """A point of a front. A swarm over plain bounds gives it no trial."""

    x: Any
    values: tuple[float, ...]
    trial: "Trial | None" = None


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


def extent(values: np.ndarray) -> np.ndarray:
    """The range of each column, or 1 where it has none."""
    ranges = np.ptp(values, axis=0)
    return np.where(ranges > 0, ranges, 1)


def normalize(values: np.ndarray) -> np.ndarray:
    return (values - values.min(axis=0)) / extent(values)


def crowding_distance(values: np.ndarray) -> np.ndarray:
    """NSGA-II's measure of the room around each point. The ends have endless room."""
    distance = np.zeros(len(values))
    for column in normalize(values).T:
        order = column.argsort(kind="stable")
        distance[order[1:-1]] += column[order[2:]] - column[order[:-2]]
        distance[order[[0, -1]]] = np.inf
    return distance


def best_first(costs: np.ndarray) -> np.ndarray:
    """The order of rows of costs: by Pareto rank, and on the front the least crowded first."""
    if costs.shape[1] == 1:
        return costs[:, 0].argsort(kind="stable")
    costs = costs.clip(max=np.finfo(float).max)
    ranks = moocore.pareto_rank(costs)
    room = np.zeros(len(costs))
    room[ranks == ranks.min()] = crowding_distance(costs[ranks == ranks.min()])
    return np.lexsort((-room, ranks))
