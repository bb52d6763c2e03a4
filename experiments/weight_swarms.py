"""Ways to spend the same time on one network's weights: three swarms, and random restarts.

Every way trains networks until its time is up, and the best on validation data is scored.
"""

import time
from collections.abc import Callable, Iterator

import numpy as np

from experiments.harness import Splits, timed
from mlclf import TextClassifier, configuration, pipeline
from mlclf.member import Member, Monitor, Settings
from mlclf.search import weights
from mlclf.task import Task
from mlclf.training.member import NetworkMember
from optimizers import Swarm

_TRAININGS = 3  # the budget, in the time of one training
_PARTICLES, _ITERATIONS, _TEXTS, _DIRECTIONS = 10, 6, 256, 8

Way = Callable[[Task, Settings], NetworkMember]


def restart(task: Task, settings: Settings) -> NetworkMember:
    return NetworkMember.fit(task, settings, Monitor())


def swarm_first(task: Task, settings: Settings) -> NetworkMember:
    """As in the paper recipe: gradient descent from the swarm's best."""
    fitness = weights.Fitness(task, settings, _TEXTS, _PARTICLES)
    member = NetworkMember.untrained(task, settings)
    weights.write_weights(member, _fly(fitness, fitness.starts(_PARTICLES), settings)[None])
    member.train(task, Monitor())
    return member


def alternate(task: Task, settings: Settings) -> NetworkMember:
    """A swarm around the weights between two halves of the training."""
    member = restart(task, {**settings, "epochs": settings["epochs"] // 2})
    centre = weights.read_weights(member)
    noise = np.random.default_rng(0).standard_normal((_PARTICLES, centre.size), np.float32)
    noise[0] = 0
    best = _fly(_validation_loss(task, member), centre + 0.1 * centre.std() * noise, settings)
    weights.write_weights(member, best[None])
    member.train(task, Monitor())
    return member


def subspace(task: Task, settings: Settings) -> NetworkMember:
    """After training, a swarm along a few directions, each of which rescales the weights."""
    member, random = restart(task, settings), np.random.default_rng(0)
    centre, loss = weights.read_weights(member), _validation_loss(task, member)
    directions = 0.2 * centre * random.standard_normal((_DIRECTIONS, centre.size), np.float32)
    start = random.normal(0, 0.3, (_PARTICLES, _DIRECTIONS)).astype(np.float32)
    start[0] = 0
    best = _fly(lambda steps: loss(centre + steps @ directions), start, settings)
    weights.write_weights(member, centre + best @ directions)
    return member


WAYS: dict[str, Way] = {
    "random restarts": restart,
    "swarm, then gradients": swarm_first,
    "swarm between gradients": alternate,
    "swarm in a subspace": subspace,
}


def score(way: str, splits: Splits, seed: int) -> float:
    given = {"seed": seed, "tokens": "chars", "wide": False}
    task = pipeline.prepare(splits.train.texts, splits.train.labels, None, given)
    settings = configuration.resolve("text-cnnm", given, task.profile)
    seconds = _TRAININGS * timed(lambda: restart(task, settings))[0]
    members = _until(time.monotonic() + seconds, WAYS[way], task, settings)
    best = max((pipeline.assemble([m], task, settings) for m in members), key=lambda m: m.merit)
    return TextClassifier().adopt(best).score(splits.test.texts, splits.test.labels)


def _until(end: float, way: Way, task: Task, settings: Settings) -> Iterator[Member]:
    seed, seconds = 1000 * settings["seed"], 0.0
    while time.monotonic() + seconds / 2 < end:
        start, seed = time.monotonic(), seed + 1
        yield way(task, {**settings, "seed": seed})
        seconds = time.monotonic() - start


def _validation_loss(task: Task, member: NetworkMember) -> Callable[[np.ndarray], np.ndarray]:
    corpus, truth = task.held_out.corpus, task.held_out.truth.toarray()

    def loss(position: np.ndarray) -> float:
        weights.write_weights(member, position[None])
        logits = member.logits(corpus)
        return float(np.logaddexp(0, logits).sum() - logits[truth].sum())

    return lambda positions: np.array([loss(position) for position in positions])


def _fly(fitness: Callable[..., np.ndarray], start: np.ndarray, settings: Settings) -> np.ndarray:
    swarm = Swarm(start=start, preset="textbook", iterations=_ITERATIONS, seed=settings["seed"])
    return swarm.run(fitness).best_position
