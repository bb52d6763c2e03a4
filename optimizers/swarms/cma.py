"""The scouts: CMA-ES, as a population that takes over from a swarm.

It is written out since the `cmaes` library takes twice the time, and reaches no more targets.
"""

import math

import numpy as np

from optimizers.swarms.covariances import DiagonalCovariance, FullCovariance
from optimizers.swarms.population import Coefficients, Population
from optimizers.swarms.region import Region

# The cost of straying one step beyond a bound, in spreads of the generation's values.
BOUND_PENALTY = 0.1


class CMAPopulation(Population):
    """Positions are drawn from N(mean, sigma^2 C); all three follow the better half of each draw.

    The mean and C are in units of the region's width.
    """

    def __init__(
        self,
        count: int,
        mean: np.ndarray,
        sigma: float,
        covariance: FullCovariance | DiagonalCovariance,
        region: Region,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(np.empty((count, len(mean)), region.dtype), region, rng)
        self._mean, self._sigma, self._covariance = mean, sigma, covariance
        self._p_sigma, self._p_c = np.zeros((2, len(mean)))
        self._trend: list[tuple[float, float]] = []  # the best and median value of each draw
        self._set_rates(count, len(mean))
        self._sample()
        self.bests[:] = self.positions

    def record(self, values: np.ndarray) -> None:
        super().record(values)
        self._values = values.copy()
        ordered = np.sort(values)
        self._trend.append((float(ordered[0]), float(ordered[len(ordered) // 2])))

    def move(self, coefficients: Coefficients) -> None:
        order = self._ranking()
        normals, steps = self._normals[order], self._steps[order]
        shift = self._positive_weights @ steps
        self._mean = self._mean + self._sigma * shift
        # Successive shifts that point one way ask for longer steps; ones that cancel, shorter.
        whitened = self._positive_weights @ normals
        self._p_sigma = self._accumulate(self._p_sigma, whitened, self._c_sigma)
        stride = math.sqrt(self._p_sigma @ self._p_sigma / (len(shift) - 0.5))
        self._sigma *= math.exp(min(1, self._c_sigma / self._d_sigma * (stride - 1)))
        steady = stride < 1.4 + 2 / (len(shift) + 1)
        self._p_c = self._accumulate(self._p_c, steady * shift, self._c_c)
        # C widens along good steps and narrows along bad ones.
        narrowing = self._negative_weights * len(shift) / np.square(normals).sum(axis=1)
        weights = self._positive_weights - narrowing
        self._covariance.update(
            1 - self._c_1 - self._c_mu * (1 - self._negative_weights.sum()),
            np.vstack([self._p_c, steps]),
            np.append(self._c_1, self._c_mu * weights),
        )
        self._sample()

    def stalled(self, best_ever: float) -> bool:
        if len(self._trend) <= 10:
            return False
        low = min(best for best, _ in self._trend[-10:])
        spread = max(median for _, median in self._trend[-10:]) - low
        # Settled; or so nearly settled that this valley cannot hold a better value.
        if low == math.inf or spread <= max(1e-12 * abs(low), 0.01 * (low - best_ever)):
            return True
        if not 1e-150 < self._sigma * math.sqrt(self._covariance.variance) < 1e3:
            return True
        span = 10 + 30 * len(self._mean) // len(self.positions)
        if len(self._trend) <= 2 * span or len(self._trend) % 5:
            return False
        before, after = np.median(np.reshape(self._trend[-2 * span :], (2, span, 2)), axis=1)
        return bool((after >= before).all())

    def _set_rates(self, count: int, size: int) -> None:
        """Hansen's default rates for `count` points in `size` dimensions."""
        weights = np.log((count + 1) / 2) - np.log(np.arange(1, count + 1))
        self._positive_weights = weights.clip(0) / weights.clip(0).sum()
        self._mu_eff = mu_eff = 1 / (self._positive_weights @ self._positive_weights)
        self._c_sigma = (mu_eff + 2) / (size + mu_eff + 3)
        self._d_sigma = 1 + self._c_sigma + 2 * max(0, math.sqrt((mu_eff - 1) / (size + 1)) - 1)
        self._c_c = (4 + mu_eff / size) / (size + 4 + 2 * mu_eff / size)
        self._c_1 = 2 / ((size + 1.3) ** 2 + mu_eff)
        c_mu = (
            self._covariance.speed_up
            * 2
            * (mu_eff - 1.75 + 1 / mu_eff)
            / ((size + 2) ** 2 + mu_eff)
        )
        self._c_mu = min(1 - self._c_1, c_mu)
        # No more narrowing than keeps C positive definite.
        spare = (1 - self._c_1 - self._c_mu) / size
        narrowing = min(self._c_1 + self._c_mu, spare) / self._c_mu
        self._negative_weights = narrowing * weights.clip(max=0) / weights.clip(max=0).sum()

    def _accumulate(self, path: np.ndarray, shift: np.ndarray, rate: float) -> np.ndarray:
        return (1 - rate) * path + math.sqrt(rate * (2 - rate) * self._mu_eff) * shift

    def _sample(self) -> None:
        self._normals = self.rng.standard_normal(self.positions.shape)
        self._steps = self._covariance.transform(self._normals)
        wanted = self._mean + self._sigma * self._steps
        legal = wanted.clip(0, 1)
        self._overshoot = np.square((wanted - legal) / self._sigma).sum(axis=1)
        self.positions[:] = self.region.from_unit(legal)

    def _ranking(self) -> np.ndarray:
        """Best first. A scout beyond a bound is evaluated on it, and pays for the distance."""
        best, median = self._trend[-1]
        stray = self._overshoot / self._covariance.variance
        price = BOUND_PENALTY * (median - best) if median < math.inf else 0.0
        return np.lexsort((stray, self._values + price * stray))
