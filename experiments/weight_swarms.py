"""Ways to spend the same time on one network's weights: three swarms, and random restarts.

Every way trains networks until its time is up, and the best on validation data is scored.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from experiments.harness import Splits, timed
from mlclf import TextClassifier
from mlclf.data.examples import Examples
from mlclf.fitting import pipeline
from mlclf.fitting.members.network import NetworkSpec, Population
from mlclf.fitting.monitor import Monitor
from mlclf.fitting.task import Task
from mlclf.networks import feeds
from mlclf.search import weights
from optimizers import Swarm

_TRAININGS = 3  # the budget, in the time of one training
_PARTICLES, _ITERATIONS, _TEXTS, _DIRECTIONS = 10, 6, 256, 8

Way = Callable[[Task, NetworkSpec], Population]


def restart(task: Task, spec: NetworkSpec) -> Population:
    member = spec.untrained(task)
    member.train(task, Monitor())
    return member


def swarm_first(task: Task, spec: NetworkSpec) -> Population:
    """As in the paper recipe: gradient descent from the swarm's best."""
    fitness = weights.Fitness(task, spec, _TEXTS, _PARTICLES)
    member = spec.untrained(task)
    weights.write_weights(member, _fly(fitness, fitness.starts(_PARTICLES), spec)[None])
    member.train(task, Monitor())
    return member


def alternate(task: Task, spec: NetworkSpec) -> Population:
    """A swarm around the weights between two halves of the training."""
    member = restart(
        task, replace(spec, training=replace(spec.training, epochs=spec.training.epochs // 2))
    )
    centre = weights.read_weights(member)
    noise = np.random.default_rng(0).standard_normal((_PARTICLES, centre.size), np.float32)
    noise[0] = 0
    best = _fly(_validation_loss(task, member), centre + 0.1 * centre.std() * noise, spec)
    weights.write_weights(member, best[None])
    member.train(task, Monitor())
    return member


def subspace(task: Task, spec: NetworkSpec) -> Population:
    """After training, a swarm along a few directions, each of which rescales the weights."""
    member, random = restart(task, spec), np.random.default_rng(0)
    centre, loss = weights.read_weights(member), _validation_loss(task, member)
    directions = 0.2 * centre * random.standard_normal((_DIRECTIONS, centre.size), np.float32)
    start = random.normal(0, 0.3, (_PARTICLES, _DIRECTIONS)).astype(np.float32)
    start[0] = 0
    best = _fly(lambda steps: loss(centre + steps @ directions), start, spec)
    weights.write_weights(member, centre + best @ directions)
    return member


WAYS: dict[str, Way] = {
    "random restarts": restart,
    "swarm, then gradients": swarm_first,
    "swarm between gradients": alternate,
    "swarm in a subspace": subspace,
}


def score(way: str, splits: Splits, seed: int) -> float:
    given = {"seed": seed, "tokens": "chars", "wide": False, "folds": 1}
    held, settings = pipeline.prepare("text-cnnm", given, Examples.of(splits.train))
    (spec,), (task, (corpus, _)) = NetworkSpec.specs(settings), held.folds[0]
    seconds = _TRAININGS * timed(lambda: restart(task, spec))[0]
    scorers = (own.scorer() for own in _until(time.monotonic() + seconds, WAYS[way], task, spec))
    members = (pipeline.Member(spec, scorer, scorer.logits(corpus), 0.0) for scorer in scorers)
    models = (pipeline.assemble([member], held, settings) for member in members)
    best = max(models, key=lambda model: model.validation_score)
    return TextClassifier().adopt(best).score(splits.test)


def _until(end: float, way: Way, task: Task, spec: NetworkSpec) -> Iterator[Population]:
    seed, seconds = 1000 * spec.seed, 0.0
    while time.monotonic() + seconds / 2 < end:
        start, seed = time.monotonic(), seed + 1
        yield way(task, replace(spec, seed=seed))
        seconds = time.monotonic() - start


def _validation_loss(task: Task, member: Population) -> Callable[[np.ndarray], np.ndarray]:
    assert task.stopping is not None
    feed, truth = member.feed(task.stopping.corpus), task.stopping.targets.truth.toarray()

    def loss(position: np.ndarray) -> float:
        weights.write_weights(member, position[None])
        logits = feeds.score(member.network, feed)[0]
        return float(np.logaddexp(0, logits).sum() - logits[truth].sum())

    return lambda positions: np.array([loss(position) for position in positions])


def _fly(fitness: Callable[..., np.ndarray], start: np.ndarray, spec: NetworkSpec) -> np.ndarray:
    swarm = Swarm(start=start, preset="textbook", iterations=_ITERATIONS, seed=spec.seed)
    return swarm.run(fitness).best_position
