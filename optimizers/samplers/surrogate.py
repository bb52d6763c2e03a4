"""The sampler for costly objectives: the swarm flies over a model, and only its find is tried."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from optimizers.result import Trial
from optimizers.samplers.base import Sampler
from optimizers.samplers.gaussian_process import GaussianProcess
from optimizers.swarms.swarm import Swarm

P = dict(first=6, spread=0.6, warp=1.0, radius=0.3, steps=10)


class SurrogateSampler(Sampler):
    def propose(self, trials: Sequence[Trial]) -> np.ndarray:
        rng = self.rng(len(trials))
        done = sorted((t for t in trials if t.state != "running"), key=lambda t: t.rank)[:150]
        if len(trials) < P["first"]:
            return self._opening(len(trials))
        if len(done) < 3 or done[0].rank == done[-1].rank:
            return rng.random(self.space.columns)
        points = self.space.snap(np.array([t.point for t in done]))
        values = np.array([t.value for t in done])
        ranks = np.searchsorted(np.sort(values), values)
        scores = ndtri((ranks + 0.5) / len(ranks))
        scores = (scores - scores.mean()) / (scores.std() or 1)
        model = GaussianProcess(points, scores, self.space.owners)
        running = [t.point for t in trials if t.state == "running"]
        if running:
            places = self.space.snap(np.array(running))
            model.add(places, model.predict(places)[0].clip(scores.min()))
        settings = {"preset": "textbook", "particles": 64, "iterations": P["steps"], **self.swarm}
        start = points[rng.integers(3, size=settings["particles"])]
        start = (start + rng.normal(size=start.shape) * 0.2).clip(0, 1)
        swarm = Swarm((0, 1), start=start, seed=rng, **settings)
        swarm.run(lambda x: -model.expected_gain(self.space.snap(x), scores.min()))
        return swarm.best_position

    def _opening(self, number: int) -> np.ndarray:
        if number == 0:
            return np.full(self.space.columns, 0.5)
        count = P["first"] - 1
        strata = self.rng(0).random((count, self.space.columns)).argsort(axis=0)[number - 1]
        point = (strata + self.rng(number).random(self.space.columns)) / count
        return 0.5 + P["spread"] * (point - 0.5)
