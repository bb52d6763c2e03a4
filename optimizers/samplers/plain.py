"""A `Swarm` that hands out its particles one trial at a time."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from optimizers.result import Trial
from optimizers.samplers.base import Sampler
from optimizers.swarms.swarm import PRESETS, Swarm


def swarm_settings(preset: str, budget: int | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """Keywords of a `Swarm` that is small enough to move several times within the budget."""
    particles = PRESETS[preset].particles
    if budget is not None:
        particles = min(particles, max(5, math.isqrt(budget)))
    return {"preset": preset, "particles": particles, **given}


class AdaptiveSampler(Sampler):
    """The swarm moves once every particle is handed out; it does not wait for slow trials."""

    preset = "adaptive"
    _first = 0  # the number of the trial that the swarm's first particle is now in
    _late: Sequence[tuple[int, Trial]] = ()

    @cached_property
    def _swarm(self) -> Swarm:
        settings = swarm_settings(self.preset, self.budget, self.swarm)
        return Swarm([(0, 1)] * self.space.columns, seed=self.seed, **settings)

    def propose(self, trials: Sequence[Trial]) -> np.ndarray:
        positions = self._swarm.ask()
        while len(trials) >= self._first + len(positions):
            self._tell(positions, trials[self._first : self._first + len(positions)])
            self._first += len(positions)
            positions = self._swarm.ask(min(1, self._first / self.budget) if self.budget else None)
        return positions[len(trials) - self._first].copy()

    def _tell(self, positions: np.ndarray, flight: Sequence[Trial]) -> None:
        for particle, trial in self._late:
            self._swarm.remember(particle, trial.point, trial.value)
        waiting = [*self._late, *enumerate(flight)]
        self._late = [(particle, trial) for particle, trial in waiting if not trial.finished]
        # A guess, or the stand-in for a repeat, was evaluated somewhere else than proposed.
        positions[:] = [trial.point for trial in flight]
        self._swarm.tell([trial.value for trial in flight])


class TextbookSampler(AdaptiveSampler):
    preset = "textbook"
