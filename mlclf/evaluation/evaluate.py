"""Judging a trained model on labelled texts."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from mlclf.data.examples import Examples
from mlclf.data.targets import Targets
from mlclf.errors import listed
from mlclf.evaluation.metrics import Tally
from mlclf.inference.model import Model
from mlclf.text.notes import note_unread

log = logging.getLogger(__name__)


class Chunk(NamedTuple):
    """Labels that training never saw are the last columns."""

    targets: Targets
    chosen: np.ndarray
    scores: np.ndarray
    review: np.ndarray | None


def tally(model: Model, examples: Examples) -> Tally:
    targets = targets_for(model, examples)
    totals = Tally([str(name) for name in targets.classes])
    for chunk in chunks(model, examples.texts, targets):
        totals.add(*chunk)
    return totals


def summarize(model: Model, totals: Tally) -> dict[str, Any]:
    unseen = totals.label_names[len(model.classes) :]
    extras = {"texts": totals.texts, "unseen_labels": unseen, "per_label": totals.per_label()}
    if model.taxonomy.parents:
        levels = model.taxonomy.including(unseen).levels[: len(totals.label_names)]
        extras["per_level"] = totals.per_level(levels)
    return totals.figures() | totals.automation.figures() | extras


def targets_for(model: Model, examples: Examples) -> Targets:
    """The true labels in the model's columns, then those that it never saw."""
    targets = examples.targets(model.taxonomy, keep_unseen=True)
    if unseen := [str(name) for name in targets.classes[len(model.classes) :]]:
        log.info(f"Training never saw these labels, so they count as missed: {listed(unseen)}.")
    return targets


def chunks(model: Model, texts: Sequence[str], targets: Targets) -> Iterator[Chunk]:
    """The truth beside the very answers that `predict` gives, in bounded memory."""
    unseen = (0, 0), (0, len(targets.classes) - len(model.classes))
    start = cut = unknown = 0
    for answers in model.stream(texts):
        own = targets.take(slice(start, start + len(answers.scores)))
        chosen, scores = np.pad(answers.chosen, unseen), np.pad(answers.scores, unseen)
        yield Chunk(own, chosen, scores, answers.review)
        start += len(own)
        cut, unknown = cut + answers.cut.sum(), unknown + answers.unknown.sum()
    note_unread(start, cut, unknown)
