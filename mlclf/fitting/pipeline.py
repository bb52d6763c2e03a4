"""Training a model, stage by stage. A search calls the same stages with other settings."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from mlclf.data import ReadOptions, read_texts
from mlclf.data.examples import Examples
from mlclf.data.targets import Rows
from mlclf.errors import InputError
from mlclf.evaluation import metrics
from mlclf.evaluation.commonest import commonest
from mlclf.fitting import (
    carrying,
    cascade,
    configuration,
    teaching,
    thresholds,
    tuning,
    validation,
    zero_shot,
)
from mlclf.fitting.configuration import Given
from mlclf.fitting.cross_validation import Member, cross_validate, train_together
from mlclf.fitting.encoders.choice import choose
from mlclf.fitting.learning_curve import learning_curve
from mlclf.fitting.monitor import Monitor
from mlclf.fitting.recipe import recipe
from mlclf.fitting.stages import GeneralSettings, Settings
from mlclf.fitting.task import Task, make_task
from mlclf.fitting.validation import Validation
from mlclf.inference.baseline import Baseline
from mlclf.inference.calibration import Calibration
from mlclf.inference.cascade import Cascade
from mlclf.inference.decisions import Review, Rule
from mlclf.inference.model import UNCALIBRATED, LearningCurve, Model, row_hashes
from mlclf.inference.scorers.base import Scorer
from mlclf.settings import pick
from mlclf.text.corpus import TextSettings
from mlclf.text.notes import note_unread

log = logging.getLogger(__name__)

_ERROR_LEFT = (
    0.95  # a model that keeps this much of the baseline's error has learnt next to nothing
)


def train(model: str, given: Given, examples: Examples, dev: Examples | None = None) -> Model:
    """From checked settings. With no labelled text, from the taxonomy's names."""
    if examples.texts or not given.get("taxonomy"):
        return fit(*prepare(model, given, examples, dev))
    if dev is not None:
        raise InputError(
            "With no training rows there is nothing to validate. Train on those texts."
        )
    task, settings = _task_and_settings(model, given, examples)
    log.info(f"{len(task.taxonomy.names):,} labels, known by name alone. {UNCALIBRATED}")
    named = _model(task, settings, *zero_shot.fit(task, settings))
    if task.unlabelled:
        named.baseline = named.baseline_on(task.unlabelled, settings.selection.min_count)
    return replace(named, calibrated=False)


def prepare(
    model: str,
    given: Given,
    examples: Examples,
    dev: Examples | None = None,
    enough_rows: int = validation.ENOUGH_ROWS,
) -> tuple[Validation, Settings]:
    """From checked settings: the task with its held-out rows, and all the settings for it."""
    task, settings = _task_and_settings(model, given, examples)
    if dev is not None:
        held = validation.given(task, dev)
    else:  # several folds are of use only if the model is then trained on all of them
        folds = settings.general.folds if settings.general.refit else 1
        held = validation.split_off(task, folds, enough_rows)
    how = f"in {len(held.folds)} folds" if held.folds[1:] else "split off" if not dev else "given"
    log.info(
        f"{len(task.taxonomy.names):,} labels, {'one' if task.exclusive else 'any number'} a text; "
        f"{len(task.train.corpus):,} training texts, and {len(held.held_out.corpus):,} {how} "
        "for validation."
    )
    return held, settings


class Trained(NamedTuple):
    members: list[Member]
    held: Validation  # with any rows that a teacher labelled
    learning_curve: LearningCurve


def train_members(held: Validation, settings: Settings, monitor: Monitor | None = None) -> Trained:
    """The members that stay, each with its answers for the held-out rows."""
    monitor = monitor or Monitor()
    members = cross_validate(recipe(settings, held.task.profile), held, monitor)
    corpus = held.folds[0].task.train.corpus
    note_unread(len(corpus), corpus.count_cut())
    curve = learning_curve(members, held, settings)
    if pool := settings.pretrained.teach and not monitor.stopped and teaching.pool_of(held):
        members, held = teaching.taught(members, held, pool, settings, monitor)
    return Trained(cascade.worth_keeping(members, held, settings), held, curve)


def fit(held: Validation, settings: Settings, review: Review | None = None) -> Model:
    """`review` is an earlier model's rule, whose precisions this one's is tuned for."""
    members, held, curve = train_members(held, settings)
    model = cascaded(members, held, settings)
    model.estimate, model.learning_curve = estimate(members, held, settings), curve
    if review is not None:
        scores = _scores(members, slice(None), model.calibration, model.cascade)
        model.review = carrying.review_again(model, held.held_out, scores, review)
    log.info(describe_score(model, held))
    _warn_if_no_better(model, held)
    if settings.general.refit and held.split_off:
        model = refit(model, members, held.task)
    model.warm_up()
    return model


def assemble(members: Sequence[Member], held: Validation, settings: Settings) -> Model:
    """Mix the members and tune the thresholds, on the held-out rows."""
    task, targets, logits = held.task, held.held_out.targets, [own.logits for own in members]
    calibration, rule = tuning.tune(logits, targets, task, settings.decisions)
    model = _model(task, settings, [member.scorer for member in members], calibration, rule)
    return measured(model, members, held, settings)


def cascaded(members: Sequence[Member], held: Validation, settings: Settings) -> Model:
    """The same, with its slow members behind a cascade, and the score that it then has."""
    model = assemble(members, held, settings)
    model.cascade = cascade.gate(members, held, settings)
    return measured(model, members, held, settings) if model.cascade else model


def measured(
    model: Model, members: Sequence[Member], held: Validation, settings: Settings
) -> Model:
    """With the score and the baseline of the answers that it now gives to the held-out rows."""
    scores = _scores(members, slice(None), model.calibration, model.cascade)
    chosen = model.rule.choose(scores, model.taxonomy)
    score = metrics.score(settings.decisions.metric, held.held_out.targets, chosen)
    baseline = Baseline.of(held.task.familiarity(settings.selection.min_count), scores, chosen)
    return replace(model, validation_score=score, baseline=baseline)


def estimate(members: Sequence[Member], held: Validation, settings: Settings) -> float | None:
    """The score of held-out rows under an epoch, a mix and thresholds that they did not choose."""
    if not (answers := [unseen_answers(members, held, settings, rows) for rows in held.untouched]):
        return None
    scored = held.held_out.targets.take(np.concatenate(held.untouched))
    return metrics.score(settings.decisions.metric, scored, np.concatenate(answers))


def unseen_answers(
    members: Sequence[Member], held: Validation, settings: Settings, rows: np.ndarray
) -> np.ndarray:
    """The labels chosen for these held-out rows, by a mix and thresholds tuned on the others."""
    targets = held.held_out.targets
    others = np.setdiff1d(np.arange(len(targets)), rows)
    logits = [member.logits[others] for member in members]
    calibration, rule = tuning.tune(logits, targets.take(others), held.task, settings.decisions)
    scores = _scores(members, rows, calibration, cascade.gate(members, held, settings, others))
    return rule.choose(scores, held.task.taxonomy)


def refit(
    model: Model, members: Sequence[Member], task: Task, monitor: Monitor | None = None
) -> Model:
    """With each member trained again, on every row. The mix and thresholds carry over.

    One that the monitor cuts short stays as it was.
    """
    watching = monitor or Monitor()

    def again(member: Member) -> Scorer:
        if watching.after_step(0):
            return member.scorer
        scorer = member.spec.fit(task, watching).scorer
        return member.scorer if watching.stopped else scorer

    return replace(model, scorers=train_together([(m.spec, partial(again, m)) for m in members]))


def _warn_if_no_better(model: Model, held: Validation) -> None:
    metric = model.decisions.metric
    floor = commonest(held.held_out.targets, metric).score
    reached = model.validation_score if model.estimate is None else model.estimate
    if 1 - reached > _ERROR_LEFT * (1 - floor):
        log.warning(
            "That is hardly better than giving every text the most frequent labels, which scores "
            f"{metrics.turned(metric, floor):.4f}. Check the columns that were read, or add rows."
        )


def describe_score(model: Model, held: Validation) -> str:
    metric = model.decisions.metric
    tuned = f"{metrics.turned(metric, model.validation_score):.4f}"
    if model.estimate is None:
        return f"Reached {metric} {tuned} on the texts that tuned it, so expect less on new ones."
    return (
        f"Reached {metric} {metrics.turned(metric, model.estimate):.4f} on "
        f"{sum(map(len, held.untouched)):,} held-out texts, each scored as a new one would be."
    )


def _scores(
    members: Sequence[Member], rows: Rows, calibration: Calibration, gate: Cascade | None
) -> np.ndarray:
    """The probabilities of these held-out rows."""
    scores = calibration.probabilities([member.logits[rows] for member in members])
    if gate is None:
        return scores
    quick = [member.logits[rows] for member in members if not member.scorer.slow]
    first = gate.calibration.probabilities(quick)
    return np.where(gate.asks(first)[:, None], scores, first)


def _task_and_settings(model: str, given: Given, examples: Examples) -> tuple[Task, Settings]:
    """The settings choose an encoder, and then adapt to it."""
    general = pick(GeneralSettings, given)
    task = make_task(examples, pick(TextSettings, given), general.taxonomy, general.seed)
    settings = configuration.resolve(model, given, task.profile)
    thresholds.check(settings.decisions, task.label_counts, task.taxonomy.names)
    if file := settings.pretrained.teach and settings.vectors.unlabelled:
        texts = read_texts(file, ReadOptions(remembered=task.layout))
        task = replace(task, unlabelled=[*task.unlabelled, *texts])
    if not task.train.corpus:
        zero_shot.check(task, settings)
    if (encoder := choose(task, settings)) is None:
        return task, settings
    task = task.read_by(encoder)
    return task, configuration.resolve(model, given, task.profile)


def _model(
    task: Task,
    settings: Settings,
    scorers: list[Scorer],
    calibration: Calibration,
    rule: Rule,
) -> Model:
    corpus, targets = (task.labelled or task).train
    return Model(
        settings=settings.record,
        text=settings.text,
        folding=corpus.folding,
        decisions=settings.decisions,
        taxonomy=task.taxonomy,
        form=targets.form,
        label_counts=task.label_counts,
        scorers=scorers,
        calibration=calibration,
        rule=rule,
        validation_score=0.0,
        training_rows=np.unique(row_hashes(corpus)),
        layout=task.layout,
    )
