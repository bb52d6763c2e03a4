"""The sampler for costly objectives: the swarm flies over a model, and only its find is tried."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import ThreadpoolController

from optimizers.result import Trial, places
from optimizers.samplers.base import Sampler
from optimizers.samplers.gaussian_process import GaussianProcess
from optimizers.swarms.swarm import Swarm

STARTUP_TRIALS = 6
# Extreme settings are seldom the best and often the slowest, so the opening keeps to the middle.
STARTUP_WIDTH = 0.6
# How far from the best trial the swarm may fly, in turn: near it twice, then anywhere.
TRUST_RADII = (1.0, 0.2, 0.12)
# The model takes the best trials and a sample of the rest, so that a proposal stays quick.
MODELLED_BEST, MODELLED_REST = 80, 40
# No value counts as more than this many median gaps above the best; nor does a failure.
WORST_GAP = 20

_threads = ThreadpoolController()


class SurrogateSampler(Sampler):
    """Particles start near the best trials and seek the highest gain that the model expects."""

    def propose(self, trials: Sequence[Trial]) -> np.ndarray:
        if len(trials) < STARTUP_TRIALS:
            return self._initial_design(len(trials))
        rng = self.rng(len(trials))
        done = sorted((t for t in trials if t.finished), key=lambda t: t.value)
        if len(done) < 3 or done[0].value == done[-1].value:
            return rng.random(self.space.columns)
        done = done[:MODELLED_BEST] + done[MODELLED_BEST :: 1 + len(done) // MODELLED_REST]
        running = [t for t in trials if not t.finished]
        # Threads only slow such small matrices, and take cores from the trials.
        with _threads.limit(limits=1, user_api="blas"):
            model = self._model(done, running)
            return self._fly(model, TRUST_RADII[len(trials) % len(TRUST_RADII)], rng)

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

    def _model(self, done: Sequence[Trial], running: Sequence[Trial]) -> GaussianProcess:
        scores = _compress(np.array([trial.value for trial in done]))
        model = GaussianProcess(self.space, places(self.space, done), scores)
        if running:
            # Taking the predictions as told keeps parallel trials away from one another.
            pending = places(self.space, running)
            model.add(pending, model.predict(pending)[0].clip(scores[0]))
        return model

    def _fly(self, model: GaussianProcess, reach: float, rng: np.random.Generator) -> np.ndarray:
        settings = {"preset": "textbook", "particles": 64, "iterations": 12, **self.swarm}
        leaders, best = model.points[:3], model.scores[0]
        reaches = np.where(self.space.ordered, reach, 1)
        low, high = (leaders[0] - reaches).clip(0), (leaders[0] + reaches).clip(max=1)
        start = leaders[rng.integers(len(leaders), size=settings["particles"])]
        # A choice needs the harder push to leave its option.
        start += rng.normal(size=start.shape) * np.where(self.space.ordered, 0.15, 0.5)
        swarm = Swarm(np.c_[low, high], start=start.clip(low, high), seed=rng, **settings)
        return swarm.run(
            lambda x: -model.expected_improvement(self.space.snap(x), best)
        ).best_position


def _compress(values: np.ndarray) -> np.ndarray:
    """Standardised logs of sorted values' gaps to the best, so that outliers hide no detail."""
    gaps = values - values[0]
    usual = gaps[(gaps > 0) & np.isfinite(gaps)]
    logs = np.log1p((gaps / (np.median(usual) if len(usual) else 1)).clip(max=WORST_GAP))
    return (logs - logs.mean()) / (logs.std() or 1)
