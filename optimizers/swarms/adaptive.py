"""A swarm that learns the axes of its valley, and which of two kinds of move pays."""

import math

import numpy as np

from optimizers.swarms.cma import CMAPopulation
from optimizers.swarms.covariances import DiagonalCovariance, FullCovariance
from optimizers.swarms.population import Coefficients, Population
from optimizers.swarms.region import Region

# Beyond this, a covariance costs more to keep and to learn than it gives.
MAX_LEARNED_DIMENSIONS = 100
COVARIANCE_RATE = 0.1
SUCCESS_RATE = 0.05
# The swarm is converging while its values draw ten times closer in this many steps.
PROGRESS_STEPS = 40


class AdaptivePopulation(Population):
    """At each step a particle either flies or probes, in shares that follow their success.

    A flight is the textbook move with r1 and r2 drawn along the principal axes of the better
    personal bests. A probe changes a few coordinates of the particle's own best: to its leader's,
    plus part of the gap between two other bests. Flights suit narrow valleys at any angle;
    probes suit parameters that act independently.
    """

    def __init__(
        self, positions: np.ndarray, region: Region, rng: np.random.Generator, objectives: int = 1
    ) -> None:
        super().__init__(positions, region, rng, objectives)
        size = region.dimensions
        self._covariance = FullCovariance(np.eye(size)) if size <= MAX_LEARNED_DIMENSIONS else None
        self._probing = np.zeros(len(positions), dtype=bool)
        self._flight_success = self._probe_success = 0.1
        self._spreads: list[float] = []

    def record(self, values: np.ndarray) -> None:
        super().record(values)
        if self._spreads:
            self._flight_success = self._success(self._flight_success, ~self._probing)
            self._probe_success = self._success(self._probe_success, self._probing)
        self._spreads.append(self.value_spread())

    def move(self, coefficients: Coefficients) -> None:
        if self._covariance is None:
            super().move(coefficients)
        else:
            self._fly_along_axes(coefficients, self._covariance)
        flights, probes = self._flight_success**2, self._probe_success**2
        share = min(0.9, max(0.1, probes / (flights + probes or 1)))
        self._probing = self.rng.random(len(self.positions)) < share
        self._probe(np.flatnonzero(self._probing), coefficients.leaders)

    def successor(self, count: int, min_step: float) -> Population | None:
        """Scouts to take over around the better bests, once the swarm has slowed."""
        if not self.region.bounded or self._converging():
            return None
        better = self._better_half()
        step = max(min_step, math.sqrt(better.var(axis=0).mean()))
        size = self.region.dimensions
        covariance: FullCovariance | DiagonalCovariance = DiagonalCovariance(size)
        if self._covariance:
            # Partly round, since a small swarm misses some directions altogether.
            covariance = FullCovariance(0.7 * self._covariance.matrix + 0.3 * np.eye(size))
        return CMAPopulation(count, better.mean(axis=0), step, covariance, self.region, self.rng)

    def _converging(self) -> bool:
        if self.stalled(self.best_values.min()):
            return False
        if len(self._spreads) < PROGRESS_STEPS or self._spreads[-1] == math.inf:
            return True
        if self._covariance is None:  # too few particles to span a long vector for long
            return False
        probes_pay = self._probe_success > max(0.1, 1.5 * self._flight_success)
        return probes_pay or self._spreads[-1] < 0.1 * self._spreads[-PROGRESS_STEPS]

    def _success(self, running: float, among: np.ndarray) -> float:
        if not (count := np.count_nonzero(among)):
            return running
        return running + SUCCESS_RATE * (np.count_nonzero(self.improved & among) / count - running)

    def _better_half(self) -> np.ndarray:
        rows = self.best_values.argsort()[: (len(self.bests) + 1) // 2]
        return self.region.to_unit(self.bests[rows])

    def _fly_along_axes(self, coefficients: Coefficients, covariance: FullCovariance) -> None:
        better = self._better_half()
        offsets = better - better.mean(axis=0)
        if total := np.square(offsets).sum() / offsets.shape[1]:
            covariance.update(
                1 - COVARIANCE_RATE, offsets / math.sqrt(total), np.array(COVARIANCE_RATE)
            )
        x, unit, axes = self.positions, self.region.unit, covariance.axes
        r1, r2 = self.rng.random((2, *x.shape))
        own = coefficients.c1 * r1 * ((self.bests - x) / unit @ axes)
        social = coefficients.c2 * r2 * ((self.bests[coefficients.leaders] - x) / unit @ axes)
        self.velocities *= coefficients.inertia
        self.velocities += (own + social) @ axes.T * unit
        self.region.advance(x, self.velocities)

    def _probe(self, rows: np.ndarray, leaders: np.ndarray) -> None:
        count, size = self.positions.shape
        # One coordinate, and now and then a second; in a long vector, one in twenty.
        changes = max(self.rng.integers(1, 3), size // 20)
        columns = self.rng.integers(size, size=(len(rows), changes))
        first, second = self.rng.integers(count, size=(2, len(rows), 1))
        gap = self.bests[first, columns] - self.bests[second, columns]
        goal = self.bests[leaders[rows, None], columns]
        goal += self.rng.uniform(0.3, 1, (len(rows), 1)) * gap
        x = self.bests[rows]
        v = np.zeros_like(x)
        changed = np.arange(len(rows))[:, None], columns
        v[changed] = goal - x[changed]
        self.region.advance(x, v)
        self.positions[rows], self.velocities[rows] = x, 0
