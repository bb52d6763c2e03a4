"""The sampler for costly objectives: the swarm flies over a model, and only its find is tried."""

import math
from collections.abc import Sequence
from functools import cached_property

import moocore
import numpy as np
from threadpoolctl import ThreadpoolController

from optimizers.parameters import Parameter
from optimizers.result import Trial, places, ranked
from optimizers.samplers.acquisition import Acquisition
from optimizers.samplers.base import Sampler
from optimizers.spaces import NamedSpace
from optimizers.swarms.swarm import Swarm

STARTUP_TRIALS, MAX_STARTUP_TRIALS = 6, 16
# Extreme settings are seldom the best and often the slowest, so the first trials avoid them.
STARTUP_WIDTH = 0.6
# How far from the best trial the swarm may fly, in turn: anywhere, then near it twice.
TRUST_RADII = (1.0, 0.2, 0.12)
# How many of the best trials the model takes, how many of the rest, and the steps of a flight.
EFFORT = 80, 40, 12
# An objective that has been run this often is not very costly, so a proposal should not be either.
MANY_TRIALS, LESS_EFFORT = 500, (48, 16, 6)
# In a conditional space, one trial in this many goes to another branch while the best one stalls.
BRANCH_EVERY = 6

_threads = ThreadpoolController()


class SurrogateSampler(Sampler):
    """Particles start near the best trials and seek the highest gain that the model expects."""

    def propose(self, trials: Sequence[Trial]) -> np.ndarray:
        if len(trials) < self._startup:
            return self._initial_design(len(trials))
        rng = self.rng(len(trials))
        done = ranked([trial for trial in trials if trial.finished])
        radius = TRUST_RADII[len(trials) % len(TRUST_RADII)]
        low, high = np.zeros(self.space.columns), np.ones(self.space.columns)
        stalled = done and len(trials) - done[0].number > BRANCH_EVERY
        if self._switches and stalled and not len(trials) % BRANCH_EVERY:
            switch, radius = self._switches[rng.integers(len(self._switches))], 1.0
            option = _neglected_option(switch, done)
            done = [trial for trial in done if trial.codes[switch.index] == option]
            columns = self.space.owners == switch.index
            low[columns] = high[columns] = switch.dimension.encode(np.array([option]))[0]
        if len(done) < 3 or all(_alike(trial, done[0]) for trial in done):
            return rng.uniform(low, high)
        best, rest, steps = LESS_EFFORT if len(trials) > MANY_TRIALS else EFFORT
        done = done[:best] + done[best :: 1 + len(done) // rest]
        running = [trial for trial in trials if not trial.finished]
        leaders = self._leaders(done, rng)
        radii = np.where(self.space.ordered, radius, 1)
        bounds = np.c_[np.maximum(low, leaders[0] - radii), np.minimum(high, leaders[0] + radii)]
        # Threads only slow such small matrices, and take cores from the trials.
        with _threads.limit(limits=1, user_api="blas"):
            acquisition = Acquisition(self.space, done, running, rng)
            return self._maximize(acquisition, leaders, bounds, steps, rng)

    @cached_property
    def _switches(self) -> list[Parameter]:
        """The top-level choices whose options have parameters of their own."""
        parameters = self.space.parameters if isinstance(self.space, NamedSpace) else []
        return [p for p in parameters if p.children and not p.parent and p.dimension.count > 1]

    @cached_property
    def _startup(self) -> int:
        """Enough trials to try each branch once."""
        options = max((switch.dimension.count for switch in self._switches), default=0)
        return int(np.clip(options, STARTUP_TRIALS, MAX_STARTUP_TRIALS))

    def _initial_design(self, number: int) -> np.ndarray:
        """The centre, then a Latin hypercube; each choice goes through its options in turn."""
        point = np.full(self.space.columns, 0.5)
        if number:
            count = self._startup - 1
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
        self,
        acquisition: Acquisition,
        leaders: np.ndarray,
        bounds: np.ndarray,
        steps: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        settings = {"preset": "textbook", "particles": 64, "iterations": steps, **self.swarm}
        start = leaders[rng.integers(len(leaders), size=settings["particles"])]
        # A choice needs the harder push to leave its option.
        start += rng.normal(size=start.shape) * np.where(self.space.ordered, 0.15, 0.5)
        swarm = Swarm(bounds, start=start.clip(*bounds.T), seed=rng, **settings)
        constraints = self.known_constraints if self.constraints else None
        return swarm.run(lambda x: -acquisition(self.space.snap(x)), constraints).best_position


def _neglected_option(switch: Parameter, done: Sequence[Trial]) -> int:
    """The option with the fewest trials for its size, weighed by how its best trial ranks.

    Beside a well-tuned branch an untuned one looks hopeless, so the model alone would never go
    back to it.
    """
    chosen = [int(trial.codes[switch.index]) for trial in done]
    untried = [option for option in range(int(switch.dimension.count)) if option not in chosen]
    if untried:
        return untried[0]

    def spent(rank: int, option: int) -> float:
        size = sum(1 for child in switch.under(option) for _ in child.walk())
        return rank * chosen.count(option) / size if size else math.inf

    others = list(dict.fromkeys(chosen))[1:]
    return min(enumerate(others, 2), key=lambda pair: spent(*pair))[1]


def _alike(a: Trial, b: Trial) -> bool:
    """Whether two trials leave a model nothing to tell apart."""
    return a.values == b.values and (not a.values or a.violation == b.violation)
