"""The adaptive swarm for bits."""

import numpy as np

from optimizers.constraints import INFEASIBLE, PENALTY
from optimizers.swarms.population import Coefficients, Population
from optimizers.swarms.region import Region
from optimizers.swarms.regression import Regression

WINDOW = 300  # the latest points, which the linear model sees
# Below 1, draws from the model keep nearer to its best guess.
EXPLORATION = 0.5
MAX_FLIPPED_SHARE = 0.15


class BinaryPopulation(Population):
    """Each particle takes its leader's bits, and flips those that its own velocity favours most.

    The velocity is a draw from a linear model of the latest values (Thompson sampling). So a bit
    is flipped if it seems to pay, or if little is known of it.
    """

    def __init__(
        self, positions: np.ndarray, region: Region, rng: np.random.Generator, objectives: int
    ) -> None:
        super().__init__(positions, region, rng, objectives)
        self._objectives = objectives
        self._values = Regression(region.dimensions, objectives, WINDOW)
        self._violations = Regression(region.dimensions, 1, WINDOW)
        self._infeasible_share = 0.0

    def record(self, values: np.ndarray) -> None:
        super().record(values)
        table = values.reshape(len(values), -1)
        feasible, known = table[:, 0] < INFEASIBLE, np.isfinite(table[:, 0])
        self._values.add(self.positions[feasible], table[feasible])
        violations = np.where(feasible, 0, table[:, 0] / PENALTY)
        self._violations.add(self.positions[known], violations[known, None])
        self._infeasible_share += 0.1 * (np.mean(known & ~feasible) - self._infeasible_share)

    def move(self, coefficients: Coefficients) -> None:
        count, bits = self.positions.shape
        weights = self.rng.dirichlet(np.ones(self._objectives), count)
        self.velocities[:] = -self._values.sample_slopes(weights, EXPLORATION, self.rng)
        if share := self._infeasible_share:
            # A price on what breaks the constraints, which rises while moves keep doing so.
            prices = self.rng.exponential(share / (1.05 - share), (count, 1))
            self.velocities -= prices * self._violations.slopes()
        start = self.leader_pool[coefficients.leaders]
        gains = self.velocities * (1 - 2 * start)
        ranks = (-gains).argsort(axis=1).argsort(axis=1)
        # Mostly a few bits, sometimes many, and always the most promising one.
        most = max(3, MAX_FLIPPED_SHARE * bits) ** self.rng.random((count, 1))
        self.positions[:] = start != ((ranks == 0) | ((ranks < most) & (gains > 0)))
