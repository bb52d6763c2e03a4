"""The leaders of a swarm with several objectives."""

import moocore
import numpy as np

from optimizers.pareto import crowding_distance, normalize

# Few leaders reach the front soonest, and many then fill it in. So the archive starts with
# this many for each objective, and gains a place with every so many evaluations.
FIRST_PLACES, EVALUATIONS_A_PLACE, MAX_PLACES = 6, 100, 200
# Beyond this many objectives, exact hypervolumes take too long.
MAX_HYPERVOLUME_OBJECTIVES = 3


class Archive:
    """A bounded set of non-dominated positions. Those that add the least to it make room."""

    def __init__(self, positions: np.ndarray, objectives: int) -> None:
        self.positions = positions[:1].copy()
        self.values = np.full((1, objectives), np.inf)
        self._contributions = np.ones(1)
        self._offered = 0

    def add(self, positions: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Offer positions with their rows of values; returns which of them were taken."""
        known, self._offered = len(self.values), self._offered + len(values)
        places = FIRST_PLACES * values.shape[1] + self._offered // EVALUATIONS_A_PLACE
        values = np.vstack([self.values, values])
        # The newest first, so that of equals the new one stays, and the swarm crosses plateaus.
        rows = np.flatnonzero(np.isfinite(values[:, 0]))[::-1]
        if len(rows):
            rows = rows[moocore.is_nondominated(values[rows])]
            worth = _contributions(values[rows])
            while (excess := len(rows) - min(places, MAX_PLACES)) > 0:
                # A few at a time, since two neighbours each make the other look needless.
                rows = np.delete(rows, worth.argsort()[: 1 + excess // 3])
                worth = _contributions(values[rows])
            self.positions = np.vstack([self.positions, positions])[rows]
            self.values, self._contributions = values[rows], worth
        return np.isin(np.arange(known, len(values)), rows)

    def choose(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Rows of leaders, each the winner of a binary tournament."""
        first, second = rng.integers(len(self.values), size=(2, count))
        return np.where(self._contributions[first] > self._contributions[second], first, second)


def _contributions(values: np.ndarray) -> np.ndarray:
    if values.shape[1] > MAX_HYPERVOLUME_OBJECTIVES:
        return crowding_distance(values)
    return moocore.hv_contributions(normalize(values), ref=np.full(values.shape[1], 1.5))
