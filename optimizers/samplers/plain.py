"""A `Swarm` that hands out its particles one trial at a time."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from optimizers.constraints import pad, violation
from optimizers.result import Trial, value_table
from optimizers.samplers.base import MAX_INFEASIBLE, Sampler
from optimizers.spaces import Bits, Space
from optimizers.swarms.presets import choose_preset
from optimizers.swarms.swarm import Swarm


def swarm_settings(
    preset: str, space: Space, objectives: int, budget: int | None, given: Mapping[str, Any]
) -> dict[str, Any]:
    """Keywords of a `Swarm` that is small enough to move several times within the budget."""
    particles = choose_preset(preset, "numpy", isinstance(space, Bits), objectives).particles
    if budget is not None:
        particles = min(particles, max(5, math.isqrt(budget)))
    return {"preset": preset, "objectives": objectives, "particles": particles, **given}


class AdaptiveSampler(Sampler):
    """The swarm moves once every particle is handed out; it does not wait for slow trials.

    A particle that breaks a known constraint gets no trial.
    """

    preset = "adaptive"
    _first = 0  # the number of this step's first trial
    _particles: Sequence[int] = ()  # those that get a trial in this step
    _late: Sequence[tuple[int, Trial]] = ()

    @cached_property
    def _swarm(self) -> Swarm:
        settings = swarm_settings(self.preset, self.space, self.objectives, self.budget, self.swarm)
        return Swarm(self.space.cube, seed=self.seed, **settings)

    def propose(self, trials: Sequence[Trial]) -> np.ndarray:
        while len(trials) >= self._first + len(self._particles):
            if self._particles:
                self._tell(trials[self._first : self._first + len(self._particles)])
                self._first += len(self._particles)
            self._move()
        return self._swarm.ask()[self._particles[len(trials) - self._first]].copy()

    def _move(self) -> None:
        """Step on until some particles are feasible."""
        swarm, give_up = self._swarm, self._swarm.evaluations + MAX_INFEASIBLE
        progress = min(1, self._first / self.budget) if self.budget else None
        while True:
            self._known = self.known_constraints(swarm.ask(progress))
            self._particles = np.flatnonzero(violation(self._known) == 0).tolist()
            if self._particles:
                return
            if swarm.evaluations >= give_up:
                self._particles = [0]  # `propose_unseen` will look for a stand-in
                return
            self._tell([])

    def _tell(self, trials: Sequence[Trial]) -> None:
        swarm, particles = self._swarm, list(self._particles)
        for particle, trial in self._late:
            if trial.values:
                swarm.remember(particle, self._position(trial), trial.values, trial.violation)
        waiting = [*self._late, *zip(particles, trials, strict=True)]
        self._late = [(particle, trial) for particle, trial in waiting if not trial.finished]
        positions, reported = swarm.ask(), pad([trial.constraints for trial in trials])
        values = np.full((len(positions), self.objectives), np.inf)
        values[particles] = value_table(trials, self.objectives)
        table = np.full((len(positions), reported.shape[1]), -np.inf)
        table[particles] = reported
        for particle, trial in zip(particles, trials, strict=True):
            # A guess, or the stand-in for a repeat, was evaluated somewhere else than proposed.
            if (positions[particle] != self._position(trial)).any():
                positions[particle] = self._position(trial)
                self._known[particle] = self.known_constraints(trial.point[None])[0]
        table = np.hstack([self._known, table])
        swarm.tell(values if self.objectives > 1 else values[:, 0], table if table.size else None)

    def _position(self, trial: Trial) -> np.ndarray:
        return trial.codes if isinstance(self.space, Bits) else trial.point


class TextbookSampler(AdaptiveSampler):
    preset = "textbook"
