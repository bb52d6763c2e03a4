"""The default recipe: a swarm over settings, an ensemble of the best, a swarm over their mix."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mlclf.errors import InputError
from mlclf.evaluation.metrics import turned
from mlclf.fitting import cascade, pipeline
from mlclf.fitting.member import Member
from mlclf.fitting.stages import PretrainedSettings
from mlclf.inference.decisions import DecisionSettings
from mlclf.inference.model import Model
from mlclf.search import spaces
from mlclf.search.job import Deadline, Job
from mlclf.search.mix_swarm import tune_mix
from mlclf.search.spaces import Space
from mlclf.search.trials import PINNED, Objective
from mlclf.settings import keys
from mlclf.text.corpus import TextSettings
from optimizers import Result, Trial, minimize

log = logging.getLogger(__name__)

OPTIMIZERS = {"swarm": "auto", "textbook": "textbook", "random": "random", "tpe": "tpe"}
_SHARED_WITH_A_PARTNER = {
    "seed",
    "device",
    "refit",
    "folds",
    "precision",
    "taxonomy",
    "epochs",
    *keys(PretrainedSettings),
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


def run(
    job: Job, space: Space, journal: Path, fingerprint: str
) -> tuple[Model, list[Member], Result]:
    top = job.swarm.top_particles or _TOP_PARTICLES
    deadline = job.deadline.share(1 - _TO_MIX)
    guesses = spaces.first_guesses(space, job.settings())
    objective = Objective(job, deadline, len(guesses), keep=2 * top)
    result = _try_settings(objective, space, guesses, top, journal, fingerprint)
    finished = sum(trial.state == "complete" for trial in result.trials)
    log.info(f"{finished} of {result.nfev} trials ran to their end.")
    if result.reason == "interrupted":
        job.interrupt()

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
        model = tune_mix(
            model, [own.logits for own in trained], job.validation.held_out.targets, job.seed
        )
    except KeyboardInterrupt:
        job.interrupt()
    model, trained = _without_idle(model, trained)
    model.cascade = cascade.gate(trained, job.validation, settings)
    log.info(f"Mixed {len(trained)} members. {pipeline.describe_score(model, job.validation)}")
    return model, trained, result


def _try_settings(
    objective: Objective,
    space: Space,
    guesses: list[dict[str, Any]],
    top: int,
    journal: Path,
    fingerprint: str,
) -> Result:
    job, options, defaults = objective.job, objective.job.options, objective.job.settings()
    refits = defaults.general.refit and job.validation.split_off
    most_to_finish = _MOST_TO_FINISH * objective.deadline.left

    def should_stop(result: Result) -> bool:
        _report(result, defaults.decisions.metric)
        if result.failures == result.nfev >= _HOPELESS:
            return True
        to_finish = objective.seconds_to_finish(_finalists(result, top, objective.guesses), refits)
        next_trial = sum(trial.seconds for trial in result.trials) / result.nfev
        return objective.deadline.left < min(to_finish, most_to_finish) + next_trial / 2

    return minimize(
        objective,
        space,
        budget=options.trials,
        seconds=objective.deadline.seconds(),
        guesses=guesses,
        sampler=OPTIMIZERS[options.optimizer],
        swarm=job.swarm.keywords(),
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


def _train_best(objective: Objective, trials: list[Trial]) -> list[Member]:
    """The distinct members of these trials, as many as are in hand or fit in the time."""
    job, trained, missed = objective.job, dict[int, Member](), list[int]()
    for trial in trials:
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


def _report(result: Result, metric: str) -> None:
    trial = result.trials[-1]
    if trial.state == "failed":
        log.info(f"Trial {trial.number} failed: {str(trial.error).strip().splitlines()[-1]}")
        return
    value, best = (turned(metric, 1 - value) for value in (trial.value, result.fun))
    outcome = f"{metric} {value:.4f}" if trial.state == "complete" else "stopped early"
    log.info(f"Trial {trial.number}: {outcome} in {trial.seconds:.1f} s; best {best:.4f}.")
