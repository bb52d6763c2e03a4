"""The default recipe: a swarm over settings, a pruned ensemble, a swarm over its mix."""

import logging
from dataclasses import replace

import numpy as np

from mlclf.fitting import cascade, pipeline
from mlclf.fitting.cross_validation import Member
from mlclf.fitting.stages import Settings
from mlclf.inference.model import Model
from mlclf.search import ensemble, spaces, trials
from mlclf.search.job import Deadline, Job
from mlclf.search.journals import Journal
from mlclf.search.mix_swarm import tune_mix
from mlclf.search.objective import PINNED, Objective
from mlclf.search.spaces import Space
from optimizers import Result, Trial

log = logging.getLogger(__name__)

_TOP_PARTICLES = 5
_TO_PRUNE = 0.03  # of the time


def run(job: Job, space: Space, journal: Journal) -> tuple[Model, list[Member], Result]:
    """It begins with the model that `train` gives, and ends with that one if none is better."""
    top = job.swarm.top_particles or _TOP_PARTICLES
    deadline = job.deadline.share(1 - trials.TO_SAVE - _TO_PRUNE)
    guesses, plain_settings = spaces.first_guesses(space, job.settings()), job.settings()
    plain, job.validation, curve = pipeline.train_members(job.validation, plain_settings, deadline)
    objective = Objective(job, deadline, plain, len(guesses), keep=2 * top)

    def seconds_to_finish(result: Result) -> float:
        return objective.seconds_to_finish(_finalists(result, top, len(guesses)), job.refits)

    result = trials.run(job, objective, deadline, seconds_to_finish, space, guesses, journal)
    finalists = _train_best(objective, _finalists(result, top, len(guesses)))
    if deadline.stopped:
        job.notes.append("No model could be trained to its end in the time.")
    if members := _better_members(job, plain, finalists):
        model, members = _mixed(job, members, ensemble.asking_more(job.settings(result.x)))
    else:
        log.info("On texts that did not choose it, nothing beats `train`'s model, which stays.")
        model, members = pipeline.cascaded(plain, job.validation, plain_settings), plain
    log.info(pipeline.describe_score(model, job.validation))
    return replace(model, learning_curve=curve), members, result


def _better_members(job: Job, plain: list[Member], finalists: list[list[Member]]) -> list[Member]:
    """The pruned ensemble, or none unless it beats `train` on rows that did not choose it."""
    pool = list({id(own): own for members in (plain, *finalists) for own in members}.values())
    held, settings, allowed = job.validation, job.settings(), ensemble.budget(plain, pool)
    if job.options.space and finalists:  # the user asked for such models, whatever they cost
        allowed |= ensemble.work_of(finalists[0])
    if (
        len(pool) == len(plain)
        or (gain := ensemble.gain(pool, allowed, plain, held, settings)) <= 0
    ):
        return []
    log.info(f"It gains {gain:.4f} in {settings.decisions.metric} over `train` on held-out texts.")
    return ensemble.pruned(pool, allowed, held, np.arange(len(held.held_out.targets)))


def _mixed(job: Job, members: list[Member], settings: Settings) -> tuple[Model, list[Member]]:
    held = job.validation
    model = pipeline.assemble(members, held, settings)
    try:
        model = tune_mix(model, [own.logits for own in members], held.held_out.targets, job.seed)
    except KeyboardInterrupt:
        job.interrupt()
    model, members = _without_idle(model, members)
    model.cascade = cascade.gate(members, held, settings)
    return pipeline.measured(model, members, held, settings), members


def _finalists(result: Result, top: int, guesses: int) -> list[Trial]:
    """The best trials that are not neighbours, and the first guesses, which no luck picked."""
    complete = [trial for trial in result.trials if trial.state == "complete"]
    best = result.best_apart(top) if complete else []
    guessed = sorted((t for t in complete if t.number < guesses), key=lambda trial: trial.number)
    return list(dict.fromkeys([*best[:1], *guessed, *best]))  # the last are cut first


def _train_best(objective: Objective, finalists: list[Trial]) -> list[list[Member]]:
    """The members of each of these trials, as many as are in hand or fit in the time."""
    job, trained, missed = objective.job, list[list[Member]](), list[int]()
    for trial in finalists:
        time_left = 0 if job.interrupted else max(objective.deadline.left, 0)
        if objective.seconds_to_finish([trial]) > time_left:
            missed.append(trial.number)
            continue
        limit = Deadline(objective.deadline.moment)
        try:
            members = objective.train(trial.params, limit)
        except KeyboardInterrupt:
            job.interrupt()
            continue
        if limit.stopped:
            break
        objective.cache(trial.params, members, PINNED)
        trained.append(members)
    if missed and not job.interrupted:
        numbers = ", ".join(map(str, missed))
        job.notes.append(f"There was no time to add these trials to the mix: {numbers}.")
    return trained


def _without_idle(model: Model, members: list[Member]) -> tuple[Model, list[Member]]:
    """The model less the members that the mix gave no weight."""
    weights = model.calibration.weights
    used = np.flatnonzero(weights) if weights.any() else np.arange(1)
    calibration = replace(model.calibration, weights=weights[used])
    kept = [members[index] for index in used]
    return replace(model, scorers=[own.scorer for own in kept], calibration=calibration), kept
