"""What a trial at a point is expected to be worth, by models of the trials so far."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import moocore
import numpy as np
from scipy.special import log_ndtr, ndtr

from optimizers.constraints import pad
from optimizers.pareto import extent
from optimizers.result import Trial, places, value_table
from optimizers.samplers.gaussian_process import GaussianProcess
from optimizers.spaces import Space

# Below 1, the swarm trusts the model more and explores less, which suits tens of trials.
EXPLORATION = 0.7
# No value counts as more than this many median gaps above the best; nor does a failure.
WORST_GAP = 20
# With several objectives: how many standard deviations below its mean a prediction is taken,
# and how far beyond the front the reference point lies, in extents of the front.
OPTIMISM, MARGIN = 1.0, 0.5
RAYS = 64


class Observations(NamedTuple):
    space: Space
    points: np.ndarray  # of the finished trials
    values: np.ndarray  # (trials, objectives); infinite for a failed one
    feasible: np.ndarray
    pending: np.ndarray  # the points of the running trials


class Acquisition:
    """The log of the expected improvement, times the chance that the trial's constraints hold.

    Until some trial is feasible, it is that chance alone. `done` comes best first.
    """

    def __init__(
        self,
        space: Space,
        done: Sequence[Trial],
        running: Sequence[Trial],
        rng: np.random.Generator,
    ) -> None:
        points, pending = places(space, done), places(space, running)
        feasible = np.array([bool(trial.values) and trial.feasible for trial in done])
        values = value_table(done, len(done[0].values))
        seen = Observations(space, points, values, feasible, pending)
        self._improvement: Callable[[np.ndarray], np.ndarray] | None = None
        if feasible.any():
            several = values.shape[1] > 1
            self._improvement = (
                HypervolumeImprovement(seen, rng) if several else ExpectedImprovement(seen)
            )
        columns = pad([trial.constraints for trial in done]).T
        self._constraints = [Feasibility(space, points, c) for c in columns if (c > 0).any()]

    def __call__(self, points: np.ndarray) -> np.ndarray:
        worth = self._improvement(points) if self._improvement else np.zeros(len(points))
        return worth + sum(feasibility(points) for feasibility in self._constraints)


class ExpectedImprovement:
    """The log of how far below the best feasible score a point is expected to land."""

    def __init__(self, seen: Observations) -> None:
        space, points, values, feasible, pending = seen
        # Logs of the gaps to the best, so that outliers hide no detail.
        scores = _standardize(np.log1p(_gaps(values[:, 0])))
        self._best = scores[feasible].min()
        self._model = GaussianProcess(space, points, scores)
        if len(pending):
            # Taking the predictions as told keeps parallel trials away from one another.
            self._model.add(pending, self._model.predict(pending)[0].clip(self._best))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        mean, spread = self._model.predict(points)
        spread *= EXPLORATION
        z = (self._best - mean) / spread
        return np.log(
            (spread * (z * ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))).clip(1e-300)
        )


class HypervolumeImprovement:
    """The volume that an optimistic prediction would add to the front, as in SMS-EGO.

    The volume is summed along random rays from the reference point, which serves any number of
    objectives at the same cost.
    """

    def __init__(self, seen: Observations, rng: np.random.Generator) -> None:
        space, points, values, feasible, pending = seen
        scores = np.array([_standardize(_gaps(column)) for column in values.T]).T
        self._models = [GaussianProcess(space, points, column) for column in scores.T]
        front = moocore.filter_dominated(scores[feasible])
        self._scale = np.maximum(extent(front), 0.1)
        self._reference = front.max(axis=0) + MARGIN * self._scale
        rays = np.abs(rng.normal(size=(RAYS, len(self._models))))
        self._rays = rays / np.linalg.norm(rays, axis=1, keepdims=True)
        if len(pending):
            # Taking the predictions as told keeps parallel trials away from one another.
            front = np.vstack([front, self._predict(pending)])
        self._covered = self._lengths(front).max(axis=0)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        lengths, power = self._lengths(self._predict(points)), len(self._models)
        volume = (lengths.clip(0) ** power - self._covered**power).clip(0).mean(axis=1)
        # A point that adds nothing is judged by how near it comes, which gives the swarm a slope.
        return np.log(volume + 1e-12) + (lengths - self._covered).max(axis=1).clip(max=0)

    def _predict(self, points: np.ndarray) -> np.ndarray:
        predictions = (model.predict(points) for model in self._models)
        return np.array([mean - OPTIMISM * spread for mean, spread in predictions]).T

    def _lengths(self, scores: np.ndarray) -> np.ndarray:
        """How much of each ray each point dominates. (points, rays)"""
        room = (self._reference - scores) / self._scale
        return np.minimum.reduce(
            [np.outer(a, 1 / b) for a, b in zip(room.T, self._rays.T, strict=True)]
        )


class Feasibility:
    """The log of the chance that one reported constraint holds."""

    def __init__(self, space: Space, points: np.ndarray, values: np.ndarray) -> None:
        given = np.isfinite(values)
        # Sizes and times span orders of magnitude; this tames them, and keeps 0 where it is.
        scaled = values[given] / (np.median(np.abs(values[given])) or 1)
        scores = np.arcsinh(scaled.clip(-1e3, 1e3))
        self._limit = -scores.mean() / (scores.std() or 1)
        self._model = GaussianProcess(space, points[given], _standardize(scores))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        mean, spread = self._model.predict(points)
        return log_ndtr((self._limit - mean) / spread)


def _gaps(values: np.ndarray) -> np.ndarray:
    """The values' distances from the best, in medians of those."""
    gaps = values - values.min()
    usual = gaps[(gaps > 0) & np.isfinite(gaps)]
    return (gaps / (np.median(usual) if len(usual) else 1)).clip(max=WORST_GAP)


def _standardize(scores: np.ndarray) -> np.ndarray:
    return (scores - scores.mean()) / (scores.std() or 1)
