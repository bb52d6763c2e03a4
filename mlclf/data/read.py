"""Reading a source into texts and labels, and saying how it was read."""

import logging
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from mlclf.data import cleaning
from mlclf.data.columns import asked_columns, feature_columns, label_columns, quoted, text_columns
from mlclf.data.dataset import Dataset
from mlclf.data.flags import Judgements, flagged_labels, holds_flags
from mlclf.data.formats import open_table
from mlclf.data.label_cells import joined_columns
from mlclf.data.labels import as_text, as_texts
from mlclf.data.names import names_labels
from mlclf.data.options import Layout, ReadOptions
from mlclf.data.row_text import RowText, columns_of
from mlclf.data.separators import remembered_separator
from mlclf.data.table import Formula, NumberedRow, Row, Table, column_values, draw
from mlclf.errors import InputError

log = logging.getLogger(__name__)

DEFAULTS = ReadOptions()
DECIMAL_COMMA = re.compile(r",(?=\d\d?$)")


@dataclass
class Records:
    """A labelled file in full: `rows[i]` has every column of the row behind `dataset`'s row i."""

    table: Table
    rows: list[Row]
    dataset: Dataset
    text_columns: list[str]
    label_columns: list[str]
    unlabelled_rows: list[Row] = field(default_factory=list)  # behind `dataset.unlabelled`


def read_dataset(source: Any, options: ReadOptions = DEFAULTS) -> Dataset:
    """The texts and labels in a file, "-" (standard input), a folder or a DataFrame."""
    return read_records(source, options).dataset


def read_texts(source: Any, options: ReadOptions = DEFAULTS) -> list[str]:
    """The texts in a source that needs no labels, one for each row, blank ones too."""
    table, columns = open_texts(source, options)
    texts = row_texts(list(table.rows), columns, table)
    report_reading(table, len(texts), columns)
    return texts


def report_reading(table: Table, rows: int, text_columns: Sequence[str], *notes: str) -> None:
    """The one line that says how a source was read."""
    beside = [f"features from {quoted(list(table.features.values()))}"] * bool(table.features)
    parts = [f"{rows:,} rows", f"text from {quoted(text_columns)}", *beside, *notes]
    log.info(f"Read {table}: {'; '.join(parts)}.")


def open_texts(source: Any, options: ReadOptions = DEFAULTS) -> tuple[Table, list[str]]:
    """A source's table, with its rows still to come, and the columns that hold the text."""
    table = open_table(source, options)
    if not table.head:
        raise InputError(f"{table.name} has no rows. Expected one text per line or row.")
    table.features = feature_columns(table, options)
    return table, text_columns(table, options, taken=table.features.values())


def row_texts(rows: Sequence[Row], columns: Sequence[str], table: Table) -> list[str]:
    """Each row's text: its text columns, trimmed, on a line each. It carries any features."""
    parts = [_trimmed(rows, column, table.name) for column in columns]
    if len(parts) == 1 and not table.features:
        return parts[0]
    features = {name: _trimmed(rows, own, table.name) for name, own in table.features.items()}
    return [
        RowText.joining(own, {name: cells[row] for name, cells in features.items()})
        for row, own in enumerate(zip(*parts, strict=True))
    ]


def read_records(source: Any, options: ReadOptions = DEFAULTS) -> Records:
    """Like `read_dataset`, and keep each row's other columns."""
    return records_of(open_table(source, options, labelled=True), options)


def records_of(table: Table, options: ReadOptions) -> Records:
    if options.blank_labels not in (None, "none", "unlabelled"):
        raise InputError(f"blank_labels is 'none' or 'unlabelled', not {options.blank_labels!r}.")
    rows = list(table.rows)
    notes = cleaning.drop_totals(rows)
    if not rows:
        raise InputError(f"{table.name} has no rows. Expected rows with a text and its labels.")
    table.head = draw(rows)  # with every row at hand, the first ones need not stand for the rest
    if table.form not in ("CSV", "TSV"):  # a column may first turn up late
        table.columns = list(dict.fromkeys(chain.from_iterable(rows)))
    for_text, for_labels, for_weights = _roles(table, rows, options)
    texts = row_texts(rows, for_text, table)
    cells = {column: _cells(rows, column, table.name) for column in for_labels}
    features = {name: [columns_of(text)[name] for text in texts] for name in table.features}
    try:
        found, separator, how = _judgements(table, cells, texts, options)
        layout = Layout(tuple(for_text), tuple(for_labels), separator, tuple(features))
        data = Dataset(texts, found.labels, [], found.unjudged, None, features, layout)
        data.asked = None if found.asked is None else [found.asked] * len(rows)
        data.origins = [(table.name, r.line) if isinstance(r, NumberedRow) else None for r in rows]
        kept, unlabelled = cleaning.sort_rows(table, rows, data, found, options.blank_labels, notes)
        if len(kept) < len(rows):
            data = data.take(kept)
            data.unlabelled = [texts[row] for row in unlabelled]
        if for_weights:
            data.weights = _weights(rows, kept, for_weights[0])
    except InputError as error:
        raise InputError(f"{table.name}: {str(error).rstrip('.')}.") from error
    if not any(data.labels):
        raise InputError(
            f"{table.name}: no row has both a text in {quoted(for_text)} and a label in "
            f"{quoted(for_labels)}. Name other columns with --text-column or --label-column."
        )
    cleaning.mend_slips(data, notes)
    if firsts := cleaning.merge_rows(data, options.merge_rows, notes):
        if not options.merge_rows:
            cleaning.check_verdicts(table, [rows[row] for row in kept], data.texts, for_labels)
        data, kept = data.take(firsts), [kept[row] for row in firsts]
    report_reading(table, len(data), for_text, f"{len(data.classes):,} {how}", *notes)
    pending = [rows[row] for row in unlabelled]
    rows = rows if len(kept) == len(rows) else [rows[row] for row in kept]
    return Records(table, rows, data, for_text, for_labels, pending)


def _roles(
    table: Table, rows: list[Row], options: ReadOptions
) -> tuple[list[str], list[str], list[str]]:
    """The columns of the text, of the labels and of the weights. None has two roles."""
    table.features = feature_columns(table, options)
    weights = asked_columns(table, [options.weight_column] if options.weight_column else [])
    labels = asked_columns(table, options.label_columns)
    taken = [*table.features.values(), *weights]
    if both := [column for column in labels if column in taken]:
        raise InputError(f"{both[0]!r} cannot hold the labels and a feature or the weights too.")
    texts = text_columns(table, options, [*taken, *labels])
    return texts, labels or label_columns(table, rows, options, taken + texts), weights


def _cells(rows: Sequence[Row], column: str, name: str, plain: bool = False) -> list[Any]:
    values = column_values(rows, column)
    types = set(map(type, values))
    if Formula in types:
        formula = next(value for value in values if type(value) is Formula)
        raise InputError(
            f"{name}: {column!r} has formulas with no stored value, such as {formula!r:.60}. "
            "Open the workbook in a spreadsheet program and save it, which stores them."
        )
    if plain and not types.isdisjoint((list, dict)):
        raise InputError(
            f"{name}: {column!r} holds lists or objects where a text was expected. "
            "Each row must be a record of its own; --text-column A.B reaches into one."
        )
    return values


def _trimmed(rows: Sequence[Row], column: str, name: str) -> list[str]:
    return list(map(str.strip, as_texts(_cells(rows, column, name, plain=True))))


def _judgements(
    table: Table, cells: dict[str, list[Any]], texts: list[str], options: ReadOptions
) -> tuple[Judgements, str | None, str]:
    """What the label cells say, the separator to remember, and a phrase on how they were read."""
    columns = list(cells)
    if _named_after_labels(table, columns, options) and any(map(holds_flags, cells.values())):
        cleaning.clear_footnotes(cells, texts)
        found = flagged_labels(cells, blank_is_no=options.blank_labels == "none")
        return found, None, f"labels from the 0/1 columns {quoted(columns)}"
    # LibMultiLabel's layout is id, labels, text, with spaces between the labels.
    bare = table.form == "TSV" and not table.named and len(table.columns) == 3
    spaced = table.hints.spaced or (bare and columns == table.columns[1:2])
    earlier = options.remembered and options.remembered.label_separator
    expected = table.hints.separator or earlier or None
    found, marks = joined_columns(list(cells.values()), options, expected, spaced)
    how = f"labels from {quoted(columns)}" + (f", split at {''.join(marks)!r}" if marks else "")
    how += f", named by {options.label_names}" if options.label_names else ""
    return found, options.label_separator or remembered_separator(marks, found.labels), how


def _named_after_labels(table: Table, columns: list[str], options: ReadOptions) -> bool:
    """A lone column of 0 and 1 holds two classes, unless it is known to be one label of many."""
    if len(columns) > 1:
        return True
    earlier = options.remembered.label_columns if options.remembered else ()
    among_others = options.flags_are_labels or (len(earlier) > 1 and columns[0] in earlier)
    return among_others and table.named and not names_labels(columns[0])


def _weights(rows: list[Row], kept: Sequence[int], column: str) -> list[float]:
    cells, weights = column_values(rows, column), []
    for row in kept:
        try:
            weights.append(float(DECIMAL_COMMA.sub(".", as_text(cells[row]))))
        except ValueError:
            weights.append(math.nan)
        if not 0 <= weights[-1] < math.inf:
            raise InputError(
                f"row {row + 1} has {cells[row]!r} in {column!r}. A weight is a number from 0 up"
            )
    if not any(weights):
        raise InputError(f"every weight in {column!r} is 0")
    return weights
