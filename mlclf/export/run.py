"""The export job: split the rows, distil, tune, judge, and write."""

import logging
import os
from pathlib import Path
from typing import Any

import numpy as np

from mlclf.classifier import TextClassifier, examples_for, trained
from mlclf.data.examples import Texts
from mlclf.data.targets import Targets
from mlclf.errors import InputError
from mlclf.evaluation import metrics
from mlclf.export import artifacts, deciding, lessons, sizing
from mlclf.export.lessons import Rows
from mlclf.export.student import Course, Shape
from mlclf.export.tokenizer import Pieces
from mlclf.inference.exported import ExportedModel
from mlclf.inference.model import Model
from mlclf.search.limits import describe_size, parse_size

log = logging.getLogger(__name__)

_WORTH_A_REFIT = 0.05  # the tuning rows' share of all


def export(
    classifier: TextClassifier,
    texts: Texts,
    labels: Any = None,
    *,
    folder: str | os.PathLike[str],
    max_size: str | int | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Distil a classifier on these texts and any labels, and write the three files in `folder`.

    Returns the export's size, and its figures on texts that it neither learnt nor was tuned on.
    """
    source, folder = trained(classifier), Path(folder)
    limit = None if max_size is None else parse_size(max_size)
    check_request(source, folder)
    rows = lessons.read_rows(source, examples_for(source, texts, labels))
    split = lessons.split(source, rows, seed)
    train, held = rows.take(split.train), rows.take(split.tuning)
    log.info(
        f"Learning from {len(split.train):,} texts, tuning on {len(split.tuning):,}, "
        f"and testing on {len(split.test):,}."
    )

    def enrol(own: Rows) -> tuple[Course, sizing.Budget | None]:
        pieces = Pieces.learn(own.texts, source.text, source.folding, lessons.label_names(source))
        if limit is None:
            return Course(source, own, pieces, seed), None
        course = Course(source, own, sizing.fit_tokenizer(pieces, limit), seed)
        return course, sizing.Budget(source, course, held, limit)

    course, budget = enrol(train)
    shape = sizing.best_shape(source, budget, held) if budget else Shape()
    student = course.train(shape)
    rules = deciding.tune(source, student, held)
    if len(split.tuning) > _WORTH_A_REFIT * len(rows.texts):
        course, budget = enrol(rows.take(np.union1d(split.train, split.tuning)))
        shape = budget.filled(shape) if budget else shape
        if budget is None or budget.size(shape) <= budget.limit:
            student = course.train(shape)
    made = artifacts.serialize(source, student, rules)
    if limit is not None and (size := artifacts.size_of(made)) > limit:
        raise InputError(f"The export came to {describe_size(size)}, which is over the limit.")
    figures = judge(source, ExportedModel(made), rows.take(split.test))
    artifacts.write(made, folder)
    return {"bytes": artifacts.size_of(made)} | figures


def check_request(source: Model, folder: Path) -> None:
    """Refuse, before any work is done, what cannot be exported or written."""
    if isinstance(source, ExportedModel):
        raise InputError("This model is an export already. Export the one that it was made from.")
    if source.layout and (columns := source.layout.feature_columns):
        raise InputError(
            f"This model reads the feature columns {', '.join(map(repr, columns))}, and an export "
            "takes only a text. Train a model without --feature-column to export."
        )
    artifacts.check_destination(folder)


def judge(source: Model, student: Model, rows: Rows) -> dict[str, Any]:
    """The source's own score is left out if it was trained on any of the rows."""
    ours, theirs = student.answer(rows.texts), source.answer(rows.texts)
    seen, labelled = source.trained_on(rows.texts), rows.labelled
    figures: dict[str, Any] = {
        "test_texts": len(rows.texts),
        "seen_by_source": int(seen.sum()),
        "agreement": float((ours.chosen == theirs.chosen).all(axis=1).mean()),
        "micro_f1_against_source": metrics.score(
            "micro_f1", Targets.of(theirs.chosen), ours.chosen
        ),
    }
    if labelled.any():
        truth, metric = rows.with_labels().truth, source.decisions.metric

        def figure(chosen: np.ndarray) -> float:
            return metrics.turned(metric, metrics.score(metric, truth, chosen[labelled]))

        figures |= {"labelled_test_texts": len(truth), metric: figure(ours.chosen)}
        figures[f"source_{metric}"] = None if seen[labelled].any() else figure(theirs.chosen)
    if ours.review is not None:
        figures["answered_share"] = float(1 - ours.review.mean())
    return figures
