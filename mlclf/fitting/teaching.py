"""Unlabelled texts teach: the mix labels them, and its quick members learn its soft answers.

Each fold has a teacher that never saw its held-out rows. So those rows judge the students fairly,
and can say whether the encoder still pays.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse, special

from mlclf.data.profile import Profile
from mlclf.data.targets import Targets
from mlclf.fitting import cascade, configuration, tuning
from mlclf.fitting.cross_validation import Member, cross_validate
from mlclf.fitting.encoders.defaults import TRAINING_WORK, layer_work
from mlclf.fitting.monitor import Monitor
from mlclf.fitting.recipe import recipe
from mlclf.fitting.stages import Settings
from mlclf.fitting.task import Part, Task
from mlclf.fitting.validation import Fold, Validation
from mlclf.inference.cascade import doubt, whole_mix
from mlclf.inference.scorers.base import Scorer
from mlclf.text.corpus import Corpus

log = logging.getLogger(__name__)

_MOST_TEXTS, _MOST_CELLS = 50_000, 20_000_000
_FEWEST_TEXTS = 50
_ENOUGH_HELD_OUT = 300  # rows; each fold trains the students once more
_STUDENT_EPOCHS, _STUDENT_TEXTS = 3, 45_000
_SHARPNESS = 1.5
_NEGLIGIBLE = 0.01
_LABELLED_WEIGHT = 3.0  # of a labelled row, beside one that the teacher labelled


def pool_of(held: Validation) -> Corpus | None:
    """The distinct unlabelled texts that no labelled row has, if there are enough to teach."""
    task, corpus = held.task, held.task.train.corpus
    if len(task.unlabelled) < _FEWEST_TEXTS:
        return None
    pool = corpus.like(task.unlabelled)
    keys, rows = np.unique(pool.fingerprints(), return_index=True)
    labelled = np.concatenate([corpus.fingerprints(), held.held_out.corpus.fingerprints()])
    rows = rows[~np.isin(keys, labelled)]  # in the order of their hashes, so the first are a sample
    rows = rows[
        : min(_MOST_TEXTS, _MOST_CELLS // len(task.taxonomy.names), len(pool) // pool.stride)
    ]
    return pool.take(rows) if len(rows) >= max(_FEWEST_TEXTS, len(corpus) / 4) else None


def taught(
    members: Sequence[Member], held: Validation, pool: Corpus, settings: Settings, monitor: Monitor
) -> tuple[list[Member], Validation]:
    """Students in place of the quick members, and the held-out rows that now judge them all."""
    log.info(f"Learning from its own answers for {len(pool):,} distinct unlabelled texts.")
    lessons = _lessons(members, held, pool, settings)
    specs = recipe(for_students(settings, lessons.task.profile), lessons.task.profile)
    students = cross_validate([spec for spec in specs if not spec.overhead], lessons, monitor)
    if monitor.stopped:
        return list(members), held
    rows = len(lessons.held_out.corpus)
    heads = [own._replace(logits=own.logits[:rows]) for own in members if own.spec.overhead]
    return [*students, *heads], lessons


def for_students(settings: Settings, profile: Profile) -> Settings:
    """The settings again, for a task that now has the taught rows too."""
    again = configuration.resolve(settings.model, settings.given, profile)
    epochs = again.training.epochs
    if "epochs" not in settings.given:  # soft labels are learnt sooner than hard ones
        epochs = min(epochs, max(_STUDENT_EPOCHS, _STUDENT_TEXTS // profile.rows))
    training = replace(again.training, epochs=epochs)
    return replace(again, training=training, pretrained=settings.pretrained)


def _lessons(
    members: Sequence[Member], held: Validation, pool: Corpus, settings: Settings
) -> Validation:
    """The first few folds, each with the pool as its own teacher labels it."""
    teacher = _Teacher(members, held, pool, settings)
    count = min(len(held.folds), math.ceil(_ENOUGH_HELD_OUT / len(held.folds[0].held_out.corpus)))
    by_fold = list(zip(*([m.scorer, *m.later_scorers] for m in members), strict=True))
    scores = [teacher.scores(scorers) for scorers in by_fold]
    folds = [
        Fold(teacher.lesson(fold.task, own), fold.held_out)
        for fold, own in zip(held.folds[:count], scores, strict=False)
    ]
    # The last training has no held-out rows to keep apart, so all the teachers vote.
    whole = teacher.lesson(held.task, np.mean(scores, axis=0))
    return Validation(whole, folds, held.split_off, held.untouched[:count])


class _Teacher:
    def __init__(
        self, members: Sequence[Member], held: Validation, pool: Corpus, settings: Settings
    ) -> None:
        self.specs, self.task, self.pool = [m.spec for m in members], held.task, pool
        logits, targets = [member.logits for member in members], held.held_out.targets
        self.calibration, self.rule = tuning.tune(logits, targets, held.task, settings.decisions)
        quick = [member.logits for member in members if not member.scorer.slow]
        self.quick = tuning.mix(quick, targets, held.task)
        self.share = _affordable(held.task, pool, settings)
        self.asked: np.ndarray | None = None

    def scores(self, scorers: Sequence[Scorer]) -> np.ndarray:
        """The pool's probabilities under one fold's members."""
        members = list(zip(self.specs, scorers, strict=True))
        quick = [spec.logits(own, self.task, self.pool) for spec, own in members if not own.slow]
        scores = self.quick.probabilities(quick)
        if len(quick) < len(members):
            if self.asked is None:  # the same for every fold, so that they are encoded once
                bar = cascade.most_doubt(scores, self.pool, self.share)
                self.asked = np.flatnonzero(doubt(scores) > bar)
            unsure = self.pool.take(self.asked)

            def slow_logits(at: int) -> np.ndarray:
                return self.specs[at].logits(scorers[at], self.task, unsure)

            scores[self.asked] = whole_mix(
                self.calibration, scorers, quick, self.asked, slow_logits
            )
        return scores

    def lesson(self, task: Task, scores: np.ndarray) -> Task:
        """The task with the pool too. Scores are sharpened, and a threshold becomes one half."""
        if task.exclusive:
            soft = special.softmax(_SHARPNESS * np.log(scores + 1e-9), axis=1)
        else:
            margins = special.logit(scores.clip(1e-6, 1 - 1e-6)) - special.logit(
                self.rule.thresholds
            )
            soft = special.expit(_SHARPNESS * margins)
        corpus, targets = task.train
        taught = Targets.of(sparse.csr_array(soft * (soft > _NEGLIGIBLE)), targets.classes)
        labelled = replace(targets, row_weights=targets.row_weights * np.float32(_LABELLED_WEIGHT))
        texts = corpus.like([*corpus.texts, *self.pool.texts])
        lesson = task.on(Part(texts, Targets.concatenate([labelled, taught])), task.stopping)
        return replace(lesson, labelled=task)


def _affordable(task: Task, pool: Corpus, settings: Settings) -> float:
    """The share of the pool that the encoder may read."""
    own = settings.pretrained
    if task.reading is None or not own.encoder_depth or settings.ensemble.preset == "accurate":
        return 1.0
    tokens = len(pool) * min(task.profile.length + 2, own.encoder_tokens)
    return TRAINING_WORK / (tokens * own.encoder_depth * layer_work(task.reading.encoder.width))
