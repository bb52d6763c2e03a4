"""Training a model, stage by stage. A search calls the same stages with other settings."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlclf.data.examples import Examples
from mlclf.data.targets import Targets
from mlclf.evaluation import metrics
from mlclf.fitting import configuration, thresholds, validation
from mlclf.fitting.configuration import Given
from mlclf.fitting.members.spec import MemberSpec
from mlclf.fitting.mixing import calibrate
from mlclf.fitting.monitor import Monitor
from mlclf.fitting.recipe import recipe
from mlclf.fitting.stages import GeneralSettings, Settings
from mlclf.fitting.task import Task, make_task
from mlclf.fitting.validation import Validation
from mlclf.inference.baseline import Baseline
from mlclf.inference.calibration import Calibration
from mlclf.inference.decisions import Rule
from mlclf.inference.model import Model, row_hashes
from mlclf.inference.scorers.base import Scorer
from mlclf.settings import pick
from mlclf.text.corpus import TextSettings
from mlclf.text.notes import note_unread

log = logging.getLogger(__name__)

_REFIT_SEED = 0x5EED


class Member(NamedTuple):
    """A spec, trained on each fold."""

    spec: MemberSpec  # what would train it again
    scorer: Scorer  # of the first fold
    logits: np.ndarray  # of the held-out rows, each from the fold that never saw it
    seconds: float


def prepare(
    model: str, given: Given, examples: Examples, dev: Examples | None = None
) -> tuple[Validation, Settings]:
    """From checked settings: the task with its held-out rows, and all the settings for it."""
    general = pick(GeneralSettings, given)
    task = make_task(examples, pick(TextSettings, given), general.taxonomy, general.seed)
    settings = configuration.resolve(model, given, task.profile)
    thresholds.check(settings.decisions, task.label_counts, task.taxonomy.names)
    if dev is not None:
        held = validation.given(task, dev)
    else:  # several folds are of use only if the model is then trained on all of them
        held = validation.split_off(task, settings.general.folds if settings.general.refit else 1)
    how = f"in {len(held.folds)} folds" if held.folds[1:] else "split off" if not dev else "given"
    log.info(
        f"{len(task.taxonomy.names):,} labels, {'one' if task.exclusive else 'any number'} a text; "
        f"{len(task.train.corpus):,} training texts, and {len(held.held_out.corpus):,} {how} "
        "for validation."
    )
    return held, settings


def fit(held: Validation, settings: Settings) -> Model:
    members = [cross_validate(spec, held) for spec in recipe(settings, held.task.profile)]
    corpus = held.folds[0].task.train.corpus
    note_unread(len(corpus), corpus.count_cut())
    model = assemble(members, held, settings)
    model.estimate = estimate(members, held, settings)
    log.info(describe_score(model, held))
    return refit(model, members, held.task) if settings.general.refit and held.split_off else model


def cross_validate(spec: MemberSpec, held: Validation, monitor: Monitor | None = None) -> Member:
    start, first, logits = time.perf_counter(), None, []
    for fold in held.folds:
        fitted = spec.fit(fold.task, monitor or Monitor())
        first = first or fitted
        logits.append(fitted.scorer.logits(fold.held_out.corpus))
    assert first is not None
    return Member(first.spec, first.scorer, np.concatenate(logits), time.perf_counter() - start)


def assemble(members: Sequence[Member], held: Validation, settings: Settings) -> Model:
    """Mix the members and tune the thresholds, on the held-out rows."""
    task, targets, logits = held.task, held.held_out.targets, [own.logits for own in members]
    calibration, rule = _tune(logits, targets, task, settings)
    scores = calibration.probabilities(logits)
    chosen = rule.choose(scores, task.taxonomy)
    return Model(
        settings=settings.record,
        text=settings.text,
        folding=task.train.corpus.folding,
        decisions=settings.decisions,
        taxonomy=task.taxonomy,
        form=task.train.targets.form,
        label_counts=task.label_counts,
        scorers=[member.scorer for member in members],
        calibration=calibration,
        rule=rule,
        validation_score=metrics.score(settings.decisions.metric, targets, chosen),
        training_rows=np.unique(row_hashes(task.train.corpus)),
        layout=task.layout,
        baseline=Baseline.of(task.familiarity(settings.selection.min_count), scores, chosen),
    )


def estimate(members: Sequence[Member], held: Validation, settings: Settings) -> float | None:
    """The score of held-out rows under an epoch, a mix and thresholds that they did not choose."""
    targets, answers = held.held_out.targets, []
    for rows in held.untouched:
        others = np.setdiff1d(np.arange(len(targets)), rows)
        logits = [member.logits[others] for member in members]
        calibration, rule = _tune(logits, targets.take(others), held.task, settings)
        scores = calibration.probabilities([member.logits[rows] for member in members])
        answers.append(rule.choose(scores, held.task.taxonomy))
    if not answers:
        return None
    scored = targets.take(np.concatenate(held.untouched))
    return metrics.score(settings.decisions.metric, scored, np.concatenate(answers))


def refit(
    model: Model, members: Sequence[Member], task: Task, monitor: Monitor | None = None
) -> Model:
    """Train each member again, on every row. The mix and thresholds carry over.

    One that the monitor cuts short stays as it was.
    """
    monitor, kept = monitor or Monitor(), [[member.scorer] for member in members]
    varies = [member.spec.varies_by_seed for member in members]
    for index in np.argsort(varies, kind="stable"):  # the quick ones first, against a clock
        if monitor.after_step(0):
            break
        spec = members[index].spec
        again = replace(spec, seed=spec.seed ^ _REFIT_SEED).fit(task, monitor).scorer
        if not monitor.stopped:
            kept[index] = [*kept[index], again] if varies[index] else [again]
    counts = [len(own) for own in kept]
    weights = np.repeat(model.calibration.weights / counts, counts)
    scorers = [scorer for own in kept for scorer in own]
    return replace(model, scorers=scorers, calibration=replace(model.calibration, weights=weights))


def describe_score(model: Model, held: Validation) -> str:
    metric = model.decisions.metric
    tuned = f"{metrics.turned(metric, model.validation_score):.4f}"
    if model.estimate is None:
        return f"Reached {metric} {tuned} on the texts that tuned it, so expect less on new ones."
    return (
        f"Reached {metric} {metrics.turned(metric, model.estimate):.4f} on "
        f"{sum(map(len, held.untouched)):,} held-out texts, each scored as a new one would be."
    )


def _tune(
    logits: list[np.ndarray], targets: Targets, task: Task, settings: Settings
) -> tuple[Calibration, Rule]:
    calibration = calibrate(logits, targets, task.exclusive)
    scores = calibration.probabilities(logits)
    return calibration, thresholds.tune(scores, targets, settings.decisions, task.label_counts)
