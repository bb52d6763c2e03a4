"""The default recipe: a swarm over settings, an ensemble of the best, a swarm over their mix."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mlclf import pipeline
from mlclf.errors import InputError
from mlclf.evaluation.decisions import DecisionSettings
from mlclf.model import Model
from mlclf.search import spaces
from mlclf.search.job import Deadline, Job
from mlclf.search.mixing import tune_mix
from mlclf.search.spaces import Space
from mlclf.search.trials import FOREVER, Trained, Workshop
from mlclf.settings import keys
from mlclf.text.corpus import TextSettings
from optimizers import Result, Trial, minimize

log = logging.getLogger(__name__)

OPTIMIZERS = {"swarm": "auto", "textbook": "textbook", "random": "random", "tpe": "tpe"}
_SHARED_WITH_A_PARTNER = {
    "seed",
    "device",
    "refit",
    "epochs",
    *keys(TextSettings),
    *keys(DecisionSettings),
}
_TOP_PARTICLES = 5
_HOPELESS = 5  # failures with no success, which point at the given settings and not at the trials
_MOST_TO_FINISH = 0.4  # of the time, set aside for training the best trials again
_TO_MIX = 0.04  # of the time, set aside for mixing, saving and the report


def space_of(job: Job) -> Space:
    """The user's space or the model's, less the settings that the user gave."""
    space = spaces.model_space(job.settings(), job.task.profile)
    if job.given.keys() - _SHARED_WITH_A_PARTNER:
        space.pop("partner", None)  # at its own defaults, it would go against what was given
    if job.options.space:
        space = spaces.read_space(job.options.space, job.model)
    space = {key: dimension for key, dimension in space.items() if key not in job.given}
    if not space:
        raise InputError("The given settings leave nothing to search. Use `mlclf train`.")
    return space


def run(job: Job, space: Space, journal: Path, fingerprint: str) -> tuple[Model, Result]:
    top = job.swarm.top_particles or _TOP_PARTICLES
    deadline = job.deadline.share(1 - _TO_MIX)
    guesses = spaces.first_guesses(space, job.settings())
    workshop = Workshop(job, deadline, len(guesses), keep=2 * top)
    result = _try_settings(workshop, space, guesses, top, journal, fingerprint)
    finished = sum(trial.state == "complete" for trial in result.trials)
    log.info(f"{finished} of {result.nfev} trials ran to their end.")
    if result.reason == "interrupted":
        job.interrupt()

    settings, trained = (
        job.settings(result.x),
        _train_best(workshop, _finalists(result, top, len(guesses))),
    )
    if not trained:
        job.notes.append("No model could be trained to its end in the time.")
        trained = workshop.first_attempt or workshop.train(settings, job.deadline)
    members, logits, _ = map(list, zip(*trained, strict=True))
    model = pipeline.assemble(members, job.task, settings, logits)
    try:
        model = tune_mix(model, logits, job.task.held_out.truth.toarray())
    except KeyboardInterrupt:
        job.interrupt()
    model = _without_idle(model)
    log.info(f"Mixed {len(model.members)} members: {pipeline.describe_merit(model)}.")
    return model, result


def _try_settings(
    workshop: Workshop,
    space: Space,
    guesses: list[dict[str, Any]],
    top: int,
    journal: Path,
    fingerprint: str,
) -> Result:
    job, options, defaults = workshop.job, workshop.job.options, workshop.job.settings()
    refits = defaults["refit"] and job.task.split_off
    most_to_finish = _MOST_TO_FINISH * workshop.deadline.left

    def should_stop(result: Result) -> bool:
        _report(result, defaults["metric"])
        if result.failures == result.nfev >= _HOPELESS:
            return True
        to_finish = workshop.seconds_to_finish(_finalists(result, top, workshop.guesses), refits)
        next_trial = sum(trial.seconds for trial in result.trials) / result.nfev
        return workshop.deadline.left < min(to_finish, most_to_finish) + next_trial / 2

    return minimize(
        workshop,
        space,
        budget=options.trials,
        seconds=workshop.deadline.seconds(),
        guesses=guesses,
        sampler=OPTIMIZERS[options.optimizer],
        swarm=job.swarm.flight(),
        journal=journal,
        fingerprint=fingerprint,
        jobs=None if options.cluster and options.jobs == 1 else options.jobs,
        cluster=options.cluster,
        callback=should_stop,
        seed=job.seed,
    )


def _finalists(result: Result, top: int, guesses: int) -> list[Trial]:
    """The best trials that are not neighbours, and the first guesses, which no luck picked."""
    complete = [trial for trial in result.trials if trial.state == "complete"]
    best = result.best_apart(top) if complete else []
    guessed = sorted((t for t in complete if t.number < guesses), key=lambda trial: trial.number)
    return list(dict.fromkeys([*best[:1], *guessed, *best]))  # the last are cut first


def _train_best(workshop: Workshop, trials: list[Trial]) -> list[Trained]:
    """The distinct members of these trials, as many as are in hand or fit in the time."""
    job, trained, missed = workshop.job, dict[int, Trained](), list[int]()
    for trial in trials:
        time_left = 0 if job.interrupted else max(workshop.deadline.left, 0)
        if trained and workshop.seconds_to_finish([trial]) > time_left:
            missed.append(trial.number)
            continue
        settings, limit = job.settings(trial.params), Deadline(workshop.deadline.moment)
        try:
            parts = workshop.train(settings, limit)
        except KeyboardInterrupt:
            if not trained:
                raise
            job.interrupt()
            continue
        if limit.struck:
            workshop.first_attempt = workshop.first_attempt or parts
            break
        workshop.shelve(settings, parts, FOREVER)
        trained |= {id(part): part for part in parts}
    if missed:
        job.notes.append(f"There was no time to add these trials to the mix: {missed}.")
    return list(trained.values())


def _without_idle(model: Model) -> Model:
    """The model less the members that the mix gave no weight."""
    weights = model.calibration.weights
    used = np.flatnonzero(weights) if weights.any() else np.arange(1)
    calibration = replace(model.calibration, weights=weights[used])
    return replace(model, members=[model.members[index] for index in used], calibration=calibration)


def _report(result: Result, metric: str) -> None:
    trial = result.trials[-1]
    if trial.state == "failed":
        log.info(f"Trial {trial.number} failed: {str(trial.error).strip().splitlines()[-1]}")
        return
    value, best = (pipeline.figure(metric, 1 - value) for value in (trial.value, result.fun))
    outcome = f"{metric} {value:.4f}" if trial.state == "complete" else "stopped early"
    log.info(f"Trial {trial.number}: {outcome} in {trial.seconds:.1f} s; best {best:.4f}.")
