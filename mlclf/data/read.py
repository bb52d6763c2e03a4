"""Reading a source into texts and labels, and saying how it was read."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any

from mlclf.data.columns import asked_columns, column_values, label_columns, text_columns
from mlclf.data.dataset import Dataset
from mlclf.data.formats import open_table
from mlclf.data.label_cells import Labels, flagged_labels, holds_flags, listed_labels
from mlclf.data.labels import as_text, clean_labels
from mlclf.data.options import Layout, ReadOptions
from mlclf.data.table import Row, Table
from mlclf.errors import InputError

log = logging.getLogger(__name__)

DEFAULTS = ReadOptions()
TOTALS = ("total", "grand total", "合计", "总计")


@dataclass
class Records:
    """A labelled file in full: `rows[i]` has every column of the row behind `dataset`'s row i."""

    table: Table
    rows: list[Row]
    dataset: Dataset
    text_columns: list[str]
    label_columns: list[str]


def read_dataset(source: Any, options: ReadOptions = DEFAULTS) -> Dataset:
    """The texts and labels in a file, "-" (standard input), a folder or a DataFrame."""
    return read_records(source, options).dataset


def read_texts(source: Any, options: ReadOptions = DEFAULTS) -> list[str]:
    """The texts in a source that needs no labels, one for each row, blank ones too."""
    table, columns = open_texts(source, options)
    texts = row_texts(list(table.rows), columns, table.name)
    report_reading(table, len(texts), columns)
    return texts


def report_reading(table: Table, rows: int, text_columns: Sequence[str], *notes: str) -> None:
    """The one line that says how a source was read."""
    parts = [f"{rows:,} rows", f"text from {_quoted(text_columns)}", *notes]
    log.info(f"Read {table}: {'; '.join(parts)}.")


def open_texts(source: Any, options: ReadOptions = DEFAULTS) -> tuple[Table, list[str]]:
    """A source's table, with its rows still to come, and the columns that hold the text."""
    table = open_table(source, options)
    if not table.head:
        raise InputError(f"{table.name} has no rows. Expected one text per line or row.")
    return table, text_columns(table, options.text_columns)


def row_texts(rows: Sequence[Row], columns: Sequence[str], name: str) -> list[str]:
    """Each row's text: its text columns, trimmed, on a line each."""
    parts = []
    for column in columns:
        values = column_values(rows, column)
        if not set(map(type, values)).isdisjoint((list, dict)):
            raise InputError(
                f"{name}: {column!r} holds lists or objects where a text was expected. "
                "Each row must be a record of its own; --text-column A.B reaches into one."
            )
        parts.append([as_text(value).strip() for value in values])
    if len(parts) == 1:
        return parts[0]
    return ["\n".join(filter(None, row)) for row in zip(*parts, strict=True)]


def read_records(source: Any, options: ReadOptions = DEFAULTS) -> Records:
    """Like `read_dataset`, and keep each row's other columns."""
    table = open_table(source, options, labelled=True)
    rows = list(table.rows)
    if not rows:
        raise InputError(f"{table.name} has no rows. Expected rows with a text and its labels.")
    if table.form in ("JSON", "xlsx"):  # a column may first turn up late
        table.columns = list(dict.fromkeys(chain.from_iterable(rows)))
    for_labels = asked_columns(table, options.label_columns)
    for_text = text_columns(table, options.text_columns, taken=for_labels)
    for_labels = for_labels or label_columns(table, rows, for_text)
    texts = row_texts(rows, for_text, table.name)
    try:
        labels, how = _row_labels(table, rows, for_labels, options)
    except InputError as error:
        raise InputError(f"{table.name}: {str(error).rstrip('.')}.") from error
    layout = Layout(tuple(for_text), tuple(for_labels), options.label_separator)
    records = Records(table, rows, Dataset(texts, labels, layout=layout), for_text, for_labels)
    notes = _drop_textless_rows(records)
    if not any(records.dataset.labels):
        raise InputError(
            f"{table.name}: no row has both a text in {_quoted(for_text)} and a label in "
            f"{_quoted(for_labels)}. Name other columns with --text-column or --label-column."
        )
    notes += _merge_rows(records, options.merge_rows)
    how = f"{len(records.dataset.classes):,} {how}"
    report_reading(table, len(records.dataset), for_text, how, *notes)
    return records


def _quoted(columns: Sequence[str]) -> str:
    return " + ".join(map(repr, columns[:8])) + (" + ..." if len(columns) > 8 else "")


def _row_labels(
    table: Table, rows: Sequence[Row], columns: Sequence[str], options: ReadOptions
) -> tuple[list[Labels], str]:
    """Each row's labels, and a phrase that says where they came from."""
    values = {column: column_values(rows, column) for column in columns}
    if len(columns) > 1 and any(map(holds_flags, values.values())):
        return flagged_labels(values), f"labels from the 0/1 columns {_quoted(columns)}"
    cells = list(chain.from_iterable(values.values()))
    # LibMultiLabel's layout is id, labels, text, with spaces between the labels.
    spaced = not table.named and len(table.columns) == 3 and columns == table.columns[1:2]
    labels, marks = listed_labels(cells, options, spaced and table.form == "TSV")
    if len(columns) > 1:
        labels = [clean_labels(chain(*labels[row :: len(rows)])) for row in range(len(rows))]
    how = f"labels from {_quoted(columns)}" + (f", split at {marks!r}" if marks else "")
    return labels, how + (f", named by {options.label_names}" if options.label_names else "")


def _keep(records: Records, rows: Sequence[int]) -> None:
    records.rows = [records.rows[row] for row in rows]
    records.dataset = records.dataset.take(rows)


def _drop_textless_rows(records: Records) -> list[str]:
    """Drop rows of totals or units: they have no text, and no label that a text has."""
    texts, labels = records.dataset.texts, records.dataset.labels
    used = list(map(bool, texts))
    used[-1] &= texts[-1].casefold() not in TOTALS
    if all(used):
        return []
    real = set().union(*set(compress(labels, used)))
    rows = [row for row, names in enumerate(labels) if used[row] or real.intersection(names)]
    _keep(records, rows)
    counts = {
        "rows skipped for having no text": len(texts) - len(rows),
        "rows with labels and an empty text": records.dataset.texts.count(""),
    }
    return [f"{what}: {count:,}" for what, count in counts.items() if count]


def _merge_rows(records: Records, merge: bool | None) -> list[str]:
    """Make one row of each text, if the file has one row per text and label."""
    texts, labels = records.dataset.texts, records.dataset.labels
    if merge is None:
        if max(map(len, labels)) > 1 or (distinct := len(set(texts))) == len(texts):
            return []
        pairs = set(zip(texts, labels, strict=True))
        several = sum(count > 1 for count in Counter(text for text, _ in pairs).values())
        # In a file with one label per text, disagreement is rare, and rarer than plain repeats.
        if several < max(2, 0.05 * distinct, len(texts) - len(pairs)):
            note = f"texts repeated with another label: {several:,} (--merge-rows joins them)"
            return [note] if several else []
    elif not merge:
        return []
    first: dict[str, int] = {}
    for row, text in enumerate(texts):
        if (target := first.setdefault(text, row)) != row:
            labels[target] = tuple(dict.fromkeys(labels[target] + labels[row]))
    _keep(records, list(first.values()))
    return [f"merged from {len(texts):,} rows of one text and label (--no-merge-rows keeps them)"]
