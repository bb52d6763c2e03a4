"""The scouts: CMA-ES, by the `cmaes` library, as a population that takes over from a swarm."""

import math

import numpy as np

from optimizers.swarms.population import Coefficients, Population
from optimizers.swarms.region import Region

# The cost of straying one step beyond a bound, in spreads of the generation's values.
BOUND_PENALTY = 0.1


class CMAPopulation(Population):
    """Positions are drawn from N(mean, sigma^2 C), in units of the region's width.

    Without a `covariance` to start from, C stays diagonal, and memory is linear.
    """

    def __init__(
        self,
        count: int,
        mean: np.ndarray,
        sigma: float,
        covariance: np.ndarray | None,
        region: Region,
        rng: np.random.Generator,
    ) -> None:
        from cmaes import CMA, SepCMA  # here, since it brings SciPy

        super().__init__(np.empty((count, len(mean)), region.dtype), region, rng)
        seed = int(rng.integers(2**32))
        self._strategy = (
            SepCMA(mean, sigma, seed=seed, population_size=count)
            if covariance is None
            else CMA(mean, sigma, seed=seed, population_size=count, cov=covariance)
        )
        self._trend: list[tuple[float, float]] = []  # each generation's best and median value
        self._sample()
        self.bests[:] = self.positions

    def record(self, values: np.ndarray) -> None:
        super().record(values)
        self._values = values.copy()
        ordered = np.sort(values)
        self._trend.append((float(ordered[0]), float(ordered[len(ordered) // 2])))

    def move(self, coefficients: Coefficients) -> None:
        ranks = self._order().argsort().tolist()
        self._strategy.tell(list(zip(self._samples, ranks, strict=True)))
        self._sample()

    def stalled(self, best_ever: float) -> bool:
        if not 1e-30 < self._variance < 1e6:
            return True
        if len(self._trend) <= 10:
            return False
        low = min(best for best, _ in self._trend[-10:])
        spread = max(median for _, median in self._trend[-10:]) - low
        # Converged; or so nearly that this valley cannot hold a better value.
        if low == math.inf or spread <= max(1e-12 * abs(low), 0.01 * (low - best_ever)):
            return True
        span = 10 + 30 * self.region.dimensions // len(self.positions)
        if len(self._trend) <= 2 * span or len(self._trend) % 5:
            return False
        before, after = np.median(np.reshape(self._trend[-2 * span :], (2, span, 2)), axis=1)
        return bool((after >= before).all())

    def _sample(self) -> None:
        self._samples = np.array([self._strategy.ask() for _ in self.positions])
        self._variance = float(self._samples.var(axis=0).mean())
        self.positions[:] = self.region.from_unit(self._samples.clip(0, 1))

    def _order(self) -> np.ndarray:
        """Best first. A sample beyond a bound is evaluated on it, and pays for the distance."""
        best, median = self._trend[-1]
        overshoot = np.square(self._samples - self._samples.clip(0, 1)).sum(axis=1) / self._variance
        penalty = BOUND_PENALTY * (median - best) if median < math.inf else 0.0
        return np.lexsort((overshoot, self._values + penalty * overshoot))
