"""Comparing the texts that a model answers with its baseline. It needs no labels."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

import numpy as np

from mlclf.errors import InputError
from mlclf.inference.answers import Answers
from mlclf.inference.model import Model
from mlclf.kernels.compiler import interpreted
from mlclf.labelling.new_terms import NewTerm, new_terms
from mlclf.labelling.shares import Share, effect, standard_error

FEWEST_TEXTS = 20  # fewer say nothing of a model's traffic
# A text is unfamiliar, or its answer unsure, if it ranks among this share of the usual ones.
_UNUSUAL = 0.05
# An alarm needs a change that is beyond chance, in standard errors, and large, in Cohen's h. Any
# two files differ a little, so significance alone would condemn every long one.
_ERRORS, _LABEL_ERRORS = 3, 4
_UNFAMILIAR_EFFECT, _EFFECT = 0.12, 0.25
_LABEL_POINTS = 0.1  # and a label's rate must move by this much
_SAMPLE, _SAMPLE_CHARACTERS = 5_000, 3_000_000  # whose terms are looked at


@dataclass(frozen=True)
class Drift:
    texts: int
    retrain: bool
    reasons: list[str]  # why, in words
    unfamiliar: Share  # texts unlike those of training
    unsure: Share  # texts whose highest score is unusually low
    review: Share | None  # texts sent to review, if the model has such a rule
    labels: dict[Any, Share]  # how often each is given, the largest change first
    new_terms: list[NewTerm]

    @property
    def verdict(self) -> str:
        if self.texts < FEWEST_TEXTS:
            return f"Fewer than {FEWEST_TEXTS} texts are too few to say whether to retrain."
        return f"Retrain: {'; '.join(self.reasons)}." if self.retrain else "No need to retrain."

    def __str__(self) -> str:
        review = f", {self.review} for review" if self.review else ""
        return f"Of {self.texts:,} texts, {self.unfamiliar} are unfamiliar{review}. {self.verdict}"


class DriftMonitor:
    """Running totals over a model's answers, and a bounded random sample of their texts."""

    def __init__(self, model: Model) -> None:
        if model.baseline is None:
            raise InputError(
                "This model has no record of what its texts usually look like. Give --reference "
                "with a file of typical texts, or train it again."
            )
        self.model, self.baseline = model, model.baseline
        self.texts = self._unsure = self._reviewed = 0
        self._given = np.zeros(len(model.classes))
        self._sample: list[tuple[float, str]] = []  # the texts that drew the lowest numbers
        self._random, self._highest_draw = np.random.default_rng(0), 1.0

    def add(self, texts: Sequence[str], answers: Answers) -> None:
        rows = np.flatnonzero([bool(text.strip()) for text in texts])  # a blank is no traffic
        self.texts += len(rows)
        self._given += answers.times_given(rows)
        scores = answers.listed_scores[rows]
        self._unsure += int(np.sum(self.baseline.top_score_rank(scores) < _UNUSUAL))
        self._reviewed += 0 if answers.review is None else answers.review[rows].sum()
        draws = self._random.random(len(rows))
        kept = draws < self._highest_draw
        self._sample += zip(draws[kept].tolist(), [texts[row] for row in rows[kept]], strict=True)
        self._sample.sort(key=itemgetter(0))
        ends = np.cumsum([len(text) for _, text in self._sample])
        size = np.clip(ends.searchsorted(_SAMPLE_CHARACTERS), FEWEST_TEXTS, _SAMPLE)
        if size < len(self._sample):
            self._highest_draw = self._sample[size][0]
            del self._sample[size:]

    def report(self, terms: bool = True, confidence: bool = True) -> Drift:
        """`terms` finds the new ones. Without `confidence`, low scores raise no alarm."""
        if not self.texts:
            raise InputError("There is no text to compare.")
        familiarity = self.baseline.familiarity
        corpus = self.model.read([text for _, text in self._sample])
        with interpreted() if corpus.is_tiny else nullcontext():
            share = float(np.mean(familiarity(corpus) < _UNUSUAL))
        error = standard_error(len(corpus), familiarity.texts)
        unfamiliar = self._rise(share, _UNUSUAL, error, _UNFAMILIAR_EFFECT)

        error = standard_error(self.texts, self.baseline.texts)
        least = _EFFECT if confidence else np.inf
        unsure, review = self._rise(self._unsure / self.texts, _UNUSUAL, error, least), None
        if rule := self.model.review:
            usual = None if rule.answered_share is None else 1 - rule.answered_share
            review = self._rise(self._reviewed / self.texts, usual, error, least)
        labels = self._label_rates(error)

        reasons = ["more texts are unfamiliar"] * unfamiliar.alarm
        reasons += ["more answers are unsure"] * unsure.alarm
        reasons += ["more texts go to review"] * bool(review and review.alarm)
        reasons += [f"{name} is given to {own}" for name, own in labels.items() if own.alarm][:3]
        found = new_terms(familiarity, corpus) if terms else []
        return Drift(self.texts, bool(reasons), reasons, unfamiliar, unsure, review, labels, found)

    def _rise(self, now: float, usual: float | None, error: float, least: float) -> Share:
        alarm = usual is not None and effect(now, usual) > max(least, _ERRORS * error)
        return Share(float(now), usual, bool(alarm) and self.texts >= FEWEST_TEXTS)

    def _label_rates(self, error: float) -> dict[Any, Share]:
        now, usual = self._given / self.texts, self.baseline.label_rates.astype(float)
        changes = np.abs(now - usual)
        alarms = np.abs(effect(now, usual)) > max(_EFFECT, _LABEL_ERRORS * error)
        alarms &= (changes > _LABEL_POINTS) & (self.texts >= FEWEST_TEXTS)
        known = [None if np.isnan(rate) else rate for rate in usual.tolist()]
        shares = list(map(Share, now.tolist(), known, alarms.tolist()))
        order = np.argsort(-changes, kind="stable")
        return {self.model.classes[label]: shares[label] for label in order}


def find_drift(model: Model, texts: Sequence[str], reference: Sequence[str] | None = None) -> Drift:
    """How the texts differ from those of training, or else from the reference's."""
    confidence = True
    if reference is not None:
        model = _with_baseline(model, [text for text in reference if text.strip()])
        # A model is too sure of its training texts, and one of format 1 cannot tell them.
        confidence = bool(len(model.training_rows)) and model.trained_on(reference).mean() < 0.1
    monitor = DriftMonitor(model)
    for chunk in model.chunks(texts, len):
        monitor.add(chunk, model.answer(chunk))
    return monitor.report(confidence=confidence)


def _with_baseline(model: Model, texts: list[str]) -> Model:
    if len(texts) < FEWEST_TEXTS:
        raise InputError(f"A reference needs at least {FEWEST_TEXTS} texts; got {len(texts)}.")
    review = model.review and replace(model.review, answered_share=None)
    return replace(model, baseline=model.baseline_on(texts), review=review)
