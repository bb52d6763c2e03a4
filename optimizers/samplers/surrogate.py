"""The sampler for costly objectives: the swarm flies over a model, and only its find is tried."""

from collections.abc import Sequence

import moocore
import numpy as np
from threadpoolctl import ThreadpoolController

from optimizers.result import Trial, places, ranked
from optimizers.samplers.acquisition import Acquisition
from optimizers.samplers.base import Sampler
from optimizers.swarms.swarm import Swarm

STARTUP_TRIALS = 6
# Extreme settings are seldom the best and often the slowest, so the opening keeps to the middle.
STARTUP_WIDTH = 0.6
# How far from the best trial the swarm may fly, in turn: near it twice, then anywhere.
TRUST_RADII = (1.0, 0.2, 0.12)
# The model takes the best trials and a sample of the rest, so that a proposal stays quick.
MODELLED_BEST, MODELLED_REST = 80, 40

_threads = ThreadpoolController()


class SurrogateSampler(Sampler):
    """Particles start near the best trials and seek the highest gain that the model expects."""

    def propose(self, trials: Sequence[Trial]) -> np.ndarray:
        if len(trials) < STARTUP_TRIALS:
            return self._initial_design(len(trials))
        rng = self.rng(len(trials))
        done = ranked([trial for trial in trials if trial.finished])
        if (
            len(done) < 3
            or (done[0].values == done[-1].values and done[-1].feasible)
            or not done[0].values
        ):
            return rng.random(self.space.columns)
        done = done[:MODELLED_BEST] + done[MODELLED_BEST :: 1 + len(done) // MODELLED_REST]
        running = [t for t in trials if not t.finished]
        # Threads only slow such small matrices, and take cores from the trials.
        with _threads.limit(limits=1, user_api="blas"):
            acquisition = Acquisition(self.space, done, running, rng)
            radius = TRUST_RADII[len(trials) % len(TRUST_RADII)]
            return self._maximize(acquisition, self._leaders(done, rng), radius, rng)

    def _initial_design(self, number: int) -> np.ndarray:
        """The centre, then a Latin hypercube; each choice goes through its options in turn."""
        point = np.full(self.space.columns, 0.5)
        if number:
            count = STARTUP_TRIALS - 1
            strata = self.rng(0).random((count, len(point))).argsort(axis=0)[number - 1]
            point += STARTUP_WIDTH * ((strata + self.rng(number).random(len(point))) / count - 0.5)
        for owner in np.unique(self.space.owners[~self.space.ordered]):
            options = self.rng(owner).permutation(np.flatnonzero(self.space.owners == owner))
            point[options[number % len(options)]] = 1
        return point

    def _leaders(self, done: Sequence[Trial], rng: np.random.Generator) -> np.ndarray:
        """The points that the particles start from. The trust region lies around the first."""
        if self.objectives == 1 or not done[0].feasible:
            return places(self.space, done[:3])
        good = [trial for trial in done if trial.values and trial.feasible]
        front = np.flatnonzero(moocore.is_nondominated([trial.values for trial in good]))
        return places(self.space, [good[row] for row in rng.permutation(front)])

    def _maximize(
        self, acquisition: Acquisition, leaders: np.ndarray, radius: float, rng: np.random.Generator
    ) -> np.ndarray:
        settings = {"preset": "textbook", "particles": 64, "iterations": 12, **self.swarm}
        radii = np.where(self.space.ordered, radius, 1)
        low, high = (leaders[0] - radii).clip(0), (leaders[0] + radii).clip(max=1)
        start = leaders[rng.integers(len(leaders), size=settings["particles"])]
        # A choice needs the harder push to leave its option.
        start += rng.normal(size=start.shape) * np.where(self.space.ordered, 0.15, 0.5)
        swarm = Swarm(np.c_[low, high], start=start.clip(low, high), seed=rng, **settings)
        constraints = self.known_constraints if self.constraints else None
        return swarm.run(lambda x: -acquisition(self.space.snap(x)), constraints).best_position
