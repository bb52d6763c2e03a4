"""The state of a swarm, and the textbook way to move it."""

from typing import NamedTuple

import numpy as np

from optimizers.swarms.region import Region

# Particles move in blocks of about this many numbers, which stay in the processor's cache.
BLOCK = 16_384


class Coefficients(NamedTuple):
    """The coefficients of one step, and the particle that each particle follows."""

    inertia: float
    c1: float
    c2: float
    leaders: np.ndarray


class Population:
    """v <- w v + c1 r1 (p - x) + c2 r2 (g - x), then x <- x + v; r1, r2 uniform per dimension."""

    def __init__(self, positions: np.ndarray, region: Region, rng: np.random.Generator) -> None:
        self.region, self.rng = region, rng
        self.positions = positions
        self.velocities = np.zeros_like(positions)
        self.bests = positions.copy()
        self.best_values = np.full(len(positions), np.inf)
        self.improved = np.zeros(len(positions), dtype=bool)

    def record(self, values: np.ndarray) -> None:
        """Take the values of the current positions."""
        self.improved = values < self.best_values
        np.copyto(self.bests, self.positions, where=self.improved[:, None])
        np.minimum(self.best_values, values, out=self.best_values)

    def move(self, coefficients: Coefficients) -> None:
        count, dimensions = self.positions.shape
        size = max(1, BLOCK // dimensions)
        for first in range(0, count, size):
            rows = slice(first, first + size)
            x, v = self.positions[rows], self.velocities[rows]
            r = self.rng.random((2, *x.shape), dtype=x.dtype)
            v *= coefficients.inertia
            v += (self.bests[rows] - x) * r[0] * coefficients.c1
            v += (self.bests.take(coefficients.leaders[rows], axis=0) - x) * r[1] * coefficients.c2
            self.region.advance(x, v)

    def value_spread(self) -> float:
        """From the best personal best to the middle one."""
        ordered = np.sort(self.best_values)
        middle = ordered[len(ordered) // 2]
        return float(middle - ordered[0]) if middle < np.inf else np.inf

    def stalled(self, best_ever: float) -> bool:
        """Whether a restart is the better use of evaluations."""
        return self.value_spread() <= 1e-12 * abs(self.best_values.min()) < np.inf

    def successor(self, count: int, min_step: float) -> "Population | None":
        """Another kind of population, of `count` particles, that should take over from here."""
        return None
