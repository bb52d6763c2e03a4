"""Streaming a table through a model into a file, a chunk of rows at a time."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from mlclf.data.formats import open_table
from mlclf.data.options import ReadOptions
from mlclf.data.read import row_texts
from mlclf.data.table import Row, Table
from mlclf.data.writers import check_rows_output, open_writer, writer_class
from mlclf.errors import InputError
from mlclf.inference.answers import Answers
from mlclf.inference.model import Model
from mlclf.text.notes import note_unread

log = logging.getLogger(__name__)


def check_answers_output(path: Path | None, inputs: Sequence[Path | str]) -> None:
    """Refuse it before any work. Of tables, it replaces only earlier answers, and no one's data."""
    check_rows_output(path, inputs)
    if path and path.is_file() and path.stat().st_size:
        columns = []
        with suppress(InputError):  # what cannot be read is no file of answers
            columns = open_table(path, ReadOptions(header=True)).columns
        if not any(name in ("scores", "top_1") or name.startswith("score:") for name in columns):
            raise InputError(f"{path} holds data, and not earlier answers. Name another file.")


def write_predictions(
    model: Model,
    table: Table,
    text_columns: Sequence[str],
    path: Path | str | None,
    top: int | None = None,
    inputs: Iterable[Path | str] = (),
    watch: Callable[[list[str], Answers], None] | None = None,
) -> int:
    """Write each row with the model's answer added, and return the number of rows.

    `watch` is shown each chunk's texts and answers. Shortlists stand in for all the scores.
    """
    classes, top = list(map(str, model.classes)), top or model.listed
    tabular = writer_class(path).tabular
    keys = {*text_columns, *(column.partition(".")[0] for column in text_columns)}
    chunks = model.chunks(table.rows, lambda row: sum([len(str(row.get(k, ""))) for k in keys]))
    asked = ((rows, row_texts(rows, text_columns, table)) for rows in chunks)
    rows, texts = next(asked)
    first = rows, texts, model.answer_once(texts)  # if this chunk is tiny, it is the only one
    answered = ((rows, texts, model.answer(texts)) for rows, texts in asked)
    added = list(answer_columns(first[2], classes, top, tabular))
    ours = {*added, "scores", *(f"score:{name}" for name in classes)}
    renames = Renames(ours, table.columns)
    columns = [renames[column] for column in table.columns] + added
    count = cut = unknown = 0
    with open_writer(path, columns, inputs, classes=[] if top else classes) as writer:
        for rows, texts, answers in chain([first], answered):
            if watch:
                watch(texts, answers)
            rows = list(map(renames.apply, rows))
            for column, values in answer_columns(answers, classes, top, tabular).items():
                for row, value in zip(rows, values, strict=True):
                    if value is not None:
                        row[column] = value
            writer.write(rows, None if top else answers.scores)
            count, cut = count + len(rows), cut + int(answers.cut.sum())
            unknown += int(answers.unknown.sum())
    note_unread(count, cut, unknown)
    return count


class Renames(dict[str, str]):
    """The output's name for each input column. One that the answer needs gets a prefix."""

    def __init__(self, ours: set[str], columns: Sequence[str]) -> None:
        self.ours, self.taken = ours, ours | set(columns)

    def __missing__(self, column: str) -> str:
        name = column
        if column in self.ours:
            while name in self.taken:
                name = f"input_{name}"
            log.info(f"The input's {column!r} is kept as {name!r}.")
        self[column] = name
        return name

    def apply(self, row: Row) -> Row:
        return row if self.ours.isdisjoint(row) else {self[key]: row[key] for key in row}


def answer_columns(
    answers: Answers, classes: list[str], top: int | None, tabular: bool
) -> dict[str, list[Any]]:
    """What the rows gain, by column, apart from a full set of scores. None leaves a cell out."""
    columns: dict[str, list[Any]] = {
        "labels": answers.labels,
        "no_known_token": [unknown or None for unknown in answers.unknown.tolist()],
    }
    if answers.review is not None:
        columns["review"] = answers.review.tolist()
    if not top:
        return columns
    best, scores = answers.best(top)
    names = np.array([classes[column] for column in best.ravel().tolist()], object)
    names, scores = names.reshape(best.shape), scores.astype(float).round(6)
    if not tabular:
        pairs = zip(names.tolist(), scores.tolist(), strict=True)
        return columns | {"scores": [dict(zip(*pair, strict=True)) for pair in pairs]}
    for rank in range(best.shape[1]):
        columns[f"top_{rank + 1}"] = names[:, rank].tolist()
        columns[f"top_{rank + 1}_score"] = scores[:, rank].tolist()
    return columns
