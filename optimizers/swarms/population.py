"""The state of a swarm, and the textbook way to move it."""

from typing import NamedTuple

import numpy as np

from optimizers.swarms.archive import Archive
from optimizers.swarms.region import Region
from optimizers.swarms.topologies import Topology

# Particles move in blocks of about this many numbers, which stay in the processor's cache.
BLOCK = 16_384


class Coefficients(NamedTuple):
    """The coefficients of one step, and the particle that each particle follows."""

    inertia: float
    c1: float
    c2: float
    leaders: np.ndarray


class Population:
    """v <- w v + c1 r1 (p - x) + c2 r2 (g - x), then x <- x + v; r1, r2 uniform per dimension.

    With one objective, g is a neighbour's personal best. With several, values are rows, and g
    comes from an archive of non-dominated positions.
    """

    def __init__(
        self, positions: np.ndarray, region: Region, rng: np.random.Generator, objectives: int = 1
    ) -> None:
        self.region, self.rng = region, rng
        self.positions = positions
        self.velocities = np.zeros_like(positions)
        self.bests = positions.copy()
        shape = (len(positions), objectives) if objectives > 1 else len(positions)
        self.best_values = np.full(shape, np.inf)
        self.improved = np.zeros(len(positions), dtype=bool)
        self.archive = Archive(positions, objectives) if objectives > 1 else None

    @property
    def leader_pool(self) -> np.ndarray:
        """The positions that `Coefficients.leaders` points into."""
        return self.archive.positions if self.archive else self.bests

    def choose_leaders(self, topology: Topology) -> np.ndarray:
        if self.archive:
            return self.archive.choose(len(self.positions), self.rng)
        return topology(self.best_values, self.rng)

    def record(self, values: np.ndarray) -> None:
        """Take the values of the current positions."""
        if self.archive:
            self.improved = self.archive.add(self.positions, values)
            # A personal best gives way to any position that it does not dominate.
            replaced = np.count_nonzero(values < self.best_values, axis=1) > 0
            self.best_values[replaced] = values[replaced]
        else:
            self.improved = replaced = values < self.best_values
            np.minimum(self.best_values, values, out=self.best_values)
        np.copyto(self.bests, self.positions, where=replaced[:, None])

    def remember(self, particle: int, position: np.ndarray, value: np.ndarray) -> None:
        """Take the value of a position that the particle has left."""
        if self.archive:
            self.archive.add(position[None], value[None])
        if particle < len(self.bests) and np.any(value < self.best_values[particle]):
            self.bests[particle], self.best_values[particle] = position, value

    def move(self, coefficients: Coefficients) -> None:
        count, dimensions = self.positions.shape
        size = max(1, BLOCK // dimensions)
        for first in range(0, count, size):
            rows = slice(first, first + size)
            x, v = self.positions[rows], self.velocities[rows]
            r = self.rng.random((2, *x.shape), dtype=x.dtype)
            v *= coefficients.inertia
            v += (self.bests[rows] - x) * r[0] * coefficients.c1
            v += (
                (self.leader_pool.take(coefficients.leaders[rows], axis=0) - x)
                * r[1]
                * coefficients.c2
            )
            self.region.advance(x, v)

    def value_spread(self) -> float:
        """From the best personal best to the middle one."""
        ordered = np.sort(self.best_values)
        middle = ordered[len(ordered) // 2]
        return float(middle - ordered[0]) if middle < np.inf else np.inf

    def stalled(self, best_ever: float) -> bool:
        """Whether a restart is the better use of evaluations."""
        if self.archive:
            return False
        return self.value_spread() <= 1e-12 * abs(self.best_values.min()) < np.inf

    def successor(self, count: int, min_step: float) -> "Population | None":
        """Another kind of population, of `count` particles, that should take over from here."""
        return None
