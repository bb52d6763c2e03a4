"""The default recipe: a swarm over settings, an ensemble of the best, a swarm over their mix."""

import logging
from dataclasses import replace

import numpy as np

from mlclf.fitting import cascade, pipeline
from mlclf.fitting.cross_validation import Member
from mlclf.fitting.learning_curve import learning_curve
from mlclf.inference.model import Model
from mlclf.search import spaces, trials
from mlclf.search.job import Deadline, Job
from mlclf.search.journals import Journal
from mlclf.search.mix_swarm import tune_mix
from mlclf.search.objective import PINNED, Objective
from mlclf.search.spaces import Space
from optimizers import Result, Trial

log = logging.getLogger(__name__)

_TOP_PARTICLES = 5


def run(job: Job, space: Space, journal: Journal) -> tuple[Model, list[Member], Result]:
    top = job.swarm.top_particles or _TOP_PARTICLES
    deadline = job.deadline.share(1 - trials.TO_SAVE)
    guesses = spaces.first_guesses(space, job.settings())
    objective = Objective(job, deadline, len(guesses), keep=2 * top)

    def seconds_to_finish(result: Result) -> float:
        return objective.seconds_to_finish(_finalists(result, top, len(guesses)), job.refits)

    result = trials.run(job, objective, deadline, seconds_to_finish, space, guesses, journal)
    settings, trained = (
        job.settings(result.x),
        _train_best(objective, _finalists(result, top, len(guesses))),
    )
    if not trained:
        job.notes.append("No model could be trained to its end in the time.")
        trained = objective.first_attempt or objective.train(settings, job.deadline)
    trained = cascade.worth_keeping(trained, job.validation, settings)
    model = pipeline.assemble(trained, job.validation, settings)
    try:
        model.learning_curve = learning_curve(trained, job.validation, settings)
        model = tune_mix(
            model, [own.logits for own in trained], job.validation.held_out.targets, job.seed
        )
    except KeyboardInterrupt:
        job.interrupt()
    model, trained = _without_idle(model, trained)
    model.cascade = cascade.gate(trained, job.validation, settings)
    model = pipeline.measured(model, trained, job.validation, settings)
    log.info(f"Mixed {len(trained)} members. {pipeline.describe_score(model, job.validation)}")
    return model, trained, result


def _finalists(result: Result, top: int, guesses: int) -> list[Trial]:
    """The best trials that are not neighbours, and the first guesses, which no luck picked."""
    complete = [trial for trial in result.trials if trial.state == "complete"]
    best = result.best_apart(top) if complete else []
    guessed = sorted((t for t in complete if t.number < guesses), key=lambda trial: trial.number)
    return list(dict.fromkeys([*best[:1], *guessed, *best]))  # the last are cut first


def _train_best(objective: Objective, finalists: list[Trial]) -> list[Member]:
    """The distinct members of these trials, as many as are in hand or fit in the time."""
    job, trained, missed = objective.job, dict[int, Member](), list[int]()
    for trial in finalists:
        time_left = 0 if job.interrupted else max(objective.deadline.left, 0)
        if trained and objective.seconds_to_finish([trial]) > time_left:
            missed.append(trial.number)
            continue
        settings, limit = job.settings(trial.params), Deadline(objective.deadline.moment)
        try:
            parts = objective.train(settings, limit)
        except KeyboardInterrupt:
            if not trained:
                raise
            job.interrupt()
            continue
        if limit.stopped:
            objective.first_attempt = objective.first_attempt or parts
            break
        objective.cache(settings, parts, PINNED)
        trained |= {id(part): part for part in parts}
    if missed:
        job.notes.append(f"There was no time to add these trials to the mix: {missed}.")
    return list(trained.values())


def _without_idle(model: Model, members: list[Member]) -> tuple[Model, list[Member]]:
    """The model less the members that the mix gave no weight."""
    weights = model.calibration.weights
    used = np.flatnonzero(weights) if weights.any() else np.arange(1)
    calibration = replace(model.calibration, weights=weights[used])
    kept = [members[index] for index in used]
    return replace(model, scorers=[own.scorer for own in kept], calibration=calibration), kept
