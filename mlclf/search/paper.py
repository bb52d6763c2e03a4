"""The recipe of Li, Wu and Yu, step by step: one network, with no linear path and no ensemble."""

import logging
import time
from dataclasses import replace
from typing import Any

import numpy as np

from mlclf.errors import InputError
from mlclf.fitting import pipeline
from mlclf.fitting.configuration import Given
from mlclf.fitting.members.network import MOST_WEIGHTS, NetworkSpec, Population
from mlclf.fitting.stages import Settings
from mlclf.inference.model import Model
from mlclf.networks.devices import find_device
from mlclf.networks.text_cnnm import size_of
from mlclf.search import weights
from mlclf.search.job import Deadline, Job
from mlclf.text.vectors import NAMED_VECTORS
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
    "pretrained": "none",
}
TOP_PARTICLES = 20
ITERATIONS = 30
_OUTER_TRIALS = 12
_SMALL_FILTERS, _SMALL_TEXTS, _SMALL_EVALUATIONS = 8, 128, 240
_FITNESS_TEXTS = 512
_AT_ONCE_ON_CPU = 4  # more networks than this fall out of the cache


def complete(model: str, given: Given) -> dict[str, Any]:
    """The given settings over the recipe's, or an error if they ask for another recipe."""
    settings = {**SETTINGS, **FIXED, **given}
    if model != "text-cnnm":
        raise InputError(f"The paper recipe trains text-cnnm; got the model {model!r}.")
    for key, value in settings.items():
        if value != FIXED.get(key, value) or (key, value) == ("tokens", "both"):
            raise InputError(f"The paper recipe trains one network once, so {key}={value} is out.")
    return settings


def _settings(job: Job) -> Settings:
    """A network on its own needs wider vectors and more epochs than one in a mix."""
    own = size_of(job.task.profile, full=True)
    if job.given["vectors"] not in NAMED_VECTORS:
        del own["dim"]  # a file of vectors has its own width
    return job.settings(own | job.given)


def run(job: Job) -> tuple[Model, Swarm, dict[str, Any]]:
    """The model, the swarm that searched the weights, and the settings that it ran with."""
    settings, task = _settings(job), job.first_fold
    if task.profile.columns:
        raise InputError("The paper recipe reads only the text, so --feature-column is out.")
    (spec,) = NetworkSpec.specs(settings)
    top = job.swarm.top_particles or min(TOP_PARTICLES, job.swarm.particles or TOP_PARTICLES)
    if top > (job.swarm.particles or top):
        raise InputError(f"top_particles={top} is more than particles={job.swarm.particles}.")
    vocabulary, own = task.vocabulary(spec.tokens, spec.selection), spec.architecture
    log.info(f"1. Bootstrap voting kept {len(vocabulary):,} terms.")
    task.vectors(vocabulary, spec.vectors)
    log.info(f"2. Their vectors are {spec.vectors.dim} wide, from {spec.vectors.vectors}.")
    log.info(f"3. Text-CNNM has kernels {own.kernel_sizes} of {own.filters} filters.")
    chosen = choose_swarm(job, spec, top)
    shown = (f"{key}={round(v, 3) if isinstance(v, float) else v}" for key, v in chosen.items())
    log.info(f"4. The outer swarm chose {', '.join(shown)}.")
    swarm = search_weights(job, spec, chosen)
    first, last = swarm.history[0].best, swarm.best_value
    log.info(f"5. The loss went from {first:.4f} to {last:.4f} in {len(swarm.history)} iterations.")
    best, tuned = fine_tune(job, spec, fittest_apart(swarm, top))
    scorer, held = best.scorer(), job.validation
    members = [pipeline.Member(spec, scorer, scorer.logits(held.held_out.corpus), 0.0)]
    model = pipeline.assemble(members, held, settings)
    model.estimate = pipeline.estimate(members, held, settings)
    log.info(
        f"6. Kept the best of {tuned} fine-tuned particles. {pipeline.describe_score(model, held)}"
    )
    return model, swarm, chosen


def choose_swarm(job: Job, spec: NetworkSpec, top: int) -> dict[str, Any]:
    """Step 4: an outer swarm scores swarm settings by short runs on a small copy of the problem."""
    given, deadline = job.swarm, job.deadline.share(0.08)
    small = replace(spec, architecture=replace(spec.architecture, filters=_SMALL_FILTERS))
    fitness = weights.Fitness(job.first_fold, small, _SMALL_TEXTS, _at_once(job, spec, 2 * top))
    starts = fitness.starts(given.particles or 2 * top)

    def short_run(chosen: dict[str, Any]) -> float:
        iterations = max(2, _SMALL_EVALUATIONS // chosen["particles"])
        swarm = _swarm(job, starts[: chosen["particles"]], chosen | {"iterations": iterations})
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


def search_weights(job: Job, spec: NetworkSpec, chosen: dict[str, Any]) -> Swarm:
    """Step 5: move the swarm until its fitness converges or its budget ends."""
    count, iterations = chosen["particles"], job.swarm.iterations or ITERATIONS
    fitness = weights.Fitness(job.first_fold, spec, _FITNESS_TEXTS, _at_once(job, spec, count))
    limits = {"iterations": iterations, "seconds": job.deadline.share(0.12).seconds()}
    converged = {"patience": max(10, iterations // 3), "tolerance": 1e-5}
    swarm = _swarm(job, fitness.starts(count), chosen | limits | converged).run(fitness)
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


def fine_tune(job: Job, spec: NetworkSpec, particles: np.ndarray) -> tuple[Population, int]:
    """Step 6: train each particle. Returns the best on validation data, and how many were tried."""
    deadline, at_once = job.deadline.share(0.97), _at_once(job, spec, len(particles))
    best, best_score, done, seconds_each = None, -1.0, 0, None
    try:
        while size := min(at_once, len(particles) - done, _fitting(deadline, seconds_each)):
            start, group = (
                time.time(),
                weights.population(job.first_fold, spec, size, job.seed + done),
            )
            weights.write_weights(group, particles[done : done + size])
            scores = group.train(job.first_fold, deadline).scores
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
    if deadline.stopped:
        job.notes.append("The last fine-tuning was cut short.")
    assert best is not None
    return best, done


def _swarm(job: Job, start: np.ndarray, chosen: dict[str, Any]) -> Swarm:
    return Swarm(start=start, preset="textbook", seed=job.seed, **(job.swarm.keywords() | chosen))


def _at_once(job: Job, spec: NetworkSpec, count: int) -> int:
    """How many networks to stack in one program."""
    terms = len(job.first_fold.vocabulary(spec.tokens, spec.selection))
    room = max(1, MOST_WEIGHTS // (2 * spec.vectors.dim * (terms + 1)))  # half for the vectors
    on_cpu = find_device(spec.device).type == "cpu"
    return min(count, room, _AT_ONCE_ON_CPU if on_cpu else count)


def _fitting(deadline: Deadline, seconds_each: float | None) -> int:
    """How many particles can be trained in time. Against a clock, the first goes alone."""
    if deadline.seconds() is None:
        return 1 << 30
    return 1 if seconds_each is None else max(0, int(deadline.left / seconds_each))
