"""The textbook move, computed by pyswarms, with its side effects kept in."""

from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

import numpy as np

from optimizers.errors import import_extra
from optimizers.swarms.population import Coefficients, Population
from optimizers.swarms.region import Region


@contextmanager
def logging_untouched() -> Iterator[None]:
    """Importing pyswarms or making its objects would reconfigure logging and open report.log."""
    with mock.patch("logging.config.dictConfig"):
        yield


@contextmanager
def global_seed(seed: int) -> Iterator[None]:
    """pyswarms draws from NumPy's global generator; lend it, and put it back as it was."""
    saved = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(saved)  # noqa: NPY002


class PyswarmsPopulation(Population):
    def __init__(
        self, positions: np.ndarray, region: Region, rng: np.random.Generator, objectives: int = 1
    ) -> None:
        super().__init__(positions, region, rng, objectives)
        with logging_untouched():
            self._backend = import_extra("pyswarms", "pyswarms").backend
            self._speed_rule = self._backend.handlers.VelocityHandler("unmodified")

    def move(self, coefficients: Coefficients) -> None:
        swarm = self._backend.Swarm(
            position=self.positions,
            velocity=self.velocities,
            pbest_pos=self.bests,
            best_pos=self.leader_pool[coefficients.leaders],
            options={"w": coefficients.inertia, "c1": coefficients.c1, "c2": coefficients.c2},
        )
        with global_seed(int(self.rng.integers(2**32))):
            self.velocities[:] = self._backend.compute_velocity(swarm, None, self._speed_rule)
        self.region.advance(self.positions, self.velocities)
