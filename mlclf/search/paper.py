"""The recipe of Li, Wu and Yu, step by step: one network, with no linear path and no ensemble."""

import logging
import time
from typing import Any

import numpy as np

from mlclf import pipeline
from mlclf.errors import InputError
from mlclf.member import Settings
from mlclf.model import Model
from mlclf.search import weights
from mlclf.search.job import Deadline, Job
from mlclf.settings import pick
from mlclf.task import SelectionSettings
from mlclf.text.vectors import VectorSettings
from mlclf.training.member import MOST_WEIGHTS, NetworkMember, find_device
from optimizers import Integer, Swarm, best_apart, tune_swarm

log = logging.getLogger(__name__)

# These hold whatever `train`'s defaults become. A user may change the first group.
SETTINGS = {
    "segmenter": "jieba",
    "tokens": "words",
    "keep_features": 0.8,
    "vectors": "word2vec",
    "kernel_sizes": (1, 2, 3),
    "vector_rate": 0.04,
    "token_dropout": 0.05,
}
FIXED = {
    "wide": False,
    "ensemble": 1,
    "refit": False,
    "preset": "default",
    "variants": 1,
    "partner": "none",
}
TOP_PARTICLES = 20
ITERATIONS = 30
_OUTER_TRIALS = 12
_SMALL_FILTERS, _SMALL_TEXTS, _SMALL_EVALUATIONS = 8, 128, 240
_FITNESS_TEXTS = 512
_AT_ONCE_ON_CPU = 4  # more networks than this fall out of the cache


def complete(model: str, given: Settings) -> dict[str, Any]:
    """The given settings over the recipe's, or an error if they ask for another recipe."""
    settings = {**SETTINGS, **FIXED, **given}
    if model != "text-cnnm":
        raise InputError(f"The paper recipe trains text-cnnm; got the model {model!r}.")
    for key, value in settings.items():
        if value != FIXED.get(key, value) or (key, value) == ("tokens", "both"):
            raise InputError(f"The paper recipe trains one network once, so {key}={value} is out.")
    return settings


def run(job: Job) -> tuple[Model, Swarm, dict[str, Any]]:
    """The model, the swarm that searched the weights, and the settings that it flew with."""
    settings = job.settings()
    top = job.swarm.top_particles or min(TOP_PARTICLES, job.swarm.particles or TOP_PARTICLES)
    if top > (job.swarm.particles or top):
        raise InputError(f"top_particles={top} is more than particles={job.swarm.particles}.")
    vocabulary = job.task.vocabulary(settings["tokens"], pick(SelectionSettings, settings))
    log.info(f"1. Bootstrap voting kept {len(vocabulary):,} terms.")
    job.task.vectors(vocabulary, pick(VectorSettings, settings))
    log.info(f"2. Their vectors are {settings['dim']} wide, from {settings['vectors']}.")
    log.info(
        f"3. Text-CNNM has kernels {settings['kernel_sizes']} of {settings['filters']} filters."
    )
    flight = choose_swarm(job, settings, top)
    shown = (f"{key}={round(v, 3) if isinstance(v, float) else v}" for key, v in flight.items())
    log.info(f"4. The outer swarm chose {', '.join(shown)}.")
    swarm = search_weights(job, settings, flight)
    first, last = swarm.history[0].best, swarm.best_value
    log.info(f"5. The loss went from {first:.4f} to {last:.4f} in {len(swarm.history)} iterations.")
    member, tuned = fine_tune(job, settings, fittest_apart(swarm, top))
    model = pipeline.assemble([member], job.task, settings)
    log.info(f"6. The best of {tuned} fine-tuned particles: {pipeline.describe_merit(model)}.")
    return model, swarm, flight


def choose_swarm(job: Job, settings: Settings, top: int) -> dict[str, Any]:
    """Step 4: an outer swarm scores swarm settings by short runs on a small copy of the problem."""
    given, deadline = job.swarm, job.deadline.share(0.08)
    small = {**settings, "filters": _SMALL_FILTERS}
    fitness = weights.Fitness(job.task, small, _SMALL_TEXTS, _at_once(job, settings, 2 * top))
    starts = fitness.starts(given.particles or 2 * top)

    def short_run(flight: dict[str, Any]) -> float:
        iterations = max(2, _SMALL_EVALUATIONS // flight["particles"])
        swarm = _swarm(job, starts[: flight["particles"]], flight | {"iterations": iterations})
        return swarm.run(fitness).best_value

    result = tune_swarm(
        short_run,
        inertia=given.inertia,
        c1=given.c1,
        c2=given.c2,
        particles=given.particles or Integer(top, 2 * top),
        budget=_OUTER_TRIALS,
        seconds=deadline.seconds(),
        seed=job.seed,
    )
    if result.reason == "interrupted":
        raise KeyboardInterrupt
    if result.reason == "time" and result.nfev < _OUTER_TRIALS:
        job.notes.append(f"The outer swarm had time for {result.nfev} of {_OUTER_TRIALS} trials.")
    return result.x


def search_weights(job: Job, settings: Settings, flight: dict[str, Any]) -> Swarm:
    """Step 5: move the swarm until its fitness converges or its budget ends."""
    count, iterations = flight["particles"], job.swarm.iterations or ITERATIONS
    fitness = weights.Fitness(job.task, settings, _FITNESS_TEXTS, _at_once(job, settings, count))
    limits = {"iterations": iterations, "seconds": job.deadline.share(0.12).seconds()}
    converged = {"patience": max(10, iterations // 3), "tolerance": 1e-5}
    swarm = _swarm(job, fitness.starts(count), flight | limits | converged).run(fitness)
    if swarm.stopped == "time":
        job.notes.append(f"The swarm had time for {len(swarm.history)} of {iterations} iterations.")
    return swarm


def fittest_apart(swarm: Swarm, count: int) -> np.ndarray:
    """The fittest particles that are not neighbours. The distance shrinks until enough are."""
    points, values = swarm.personal_bests, swarm.personal_best_values
    spread = float(np.sqrt(points.var(axis=0).sum()))
    for distance in spread, spread / 2, spread / 4, spread / 16, 0:
        if len(rows := best_apart(points, values, count, distance)) == count:
            break
    return points[rows]


def fine_tune(job: Job, settings: Settings, particles: np.ndarray) -> tuple[NetworkMember, int]:
    """Step 6: train each particle. Returns the best on validation data, and how many were tried."""
    deadline, at_once = job.deadline.share(0.97), _at_once(job, settings, len(particles))
    best, best_score, done, seconds_each = None, -1.0, 0, None
    try:
        while size := min(at_once, len(particles) - done, _fitting(deadline, seconds_each)):
            start, group = (
                time.time(),
                weights.population(job.task, settings, size, job.seed + done),
            )
            weights.write_weights(group, particles[done : done + size])
            scores = group.train(job.task, deadline).scores
            if scores.max() > best_score:
                best = group.only([int(scores.argmax())])
            best_score, done = max(best_score, scores.max()), done + size
            seconds_each = (time.time() - start) / size
            log.info(f"   Fine-tuned {done} of {len(particles)} particles.")
    except KeyboardInterrupt:
        if best is None:
            raise
        job.interrupt()
    if done < len(particles):
        job.notes.append(f"There was time to fine-tune {done} of {len(particles)} particles.")
    if deadline.struck:
        job.notes.append("The last fine-tuning was cut short.")
    assert best is not None
    return best, done


def _swarm(job: Job, start: np.ndarray, flight: dict[str, Any]) -> Swarm:
    return Swarm(start=start, preset="textbook", seed=job.seed, **(job.swarm.flight() | flight))


def _at_once(job: Job, settings: Settings, count: int) -> int:
    """How many networks to stack in one program."""
    terms = len(job.task.vocabulary(settings["tokens"], pick(SelectionSettings, settings)))
    room = max(1, MOST_WEIGHTS // (2 * settings["dim"] * (terms + 1)))  # half for the vectors
    on_cpu = find_device(settings["device"]).type == "cpu"
    return min(count, room, _AT_ONCE_ON_CPU if on_cpu else count)


def _fitting(deadline: Deadline, seconds_each: float | None) -> int:
    """How many particles can be trained in time. Against a clock, the first goes alone."""
    if deadline.seconds() is None:
        return 1 << 30
    return 1 if seconds_each is None else max(0, int(deadline.left / seconds_each))
