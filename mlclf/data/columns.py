"""Which columns hold the text, and which the labels: as asked, by name, or by content."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from mlclf.data import names
from mlclf.data.label_cells import SEPARATOR, holds_flags
from mlclf.data.labels import as_text, clean_labels
from mlclf.data.table import FEW, Row, Table
from mlclf.errors import InputError


def column_values(rows: Sequence[Row], column: str) -> list[Any]:
    """A column's cells. `a.b` is the `b` of each object under `a`, unless it is a column itself."""
    if "." in column and not any(column in row for row in rows):
        return [_reach(row, column.split(".")) for row in rows]
    return [row.get(column) for row in rows]


def _reach(value: Any, path: list[str]) -> Any:
    if not path:
        return value
    if isinstance(value, list):
        found = [_reach(item, path) for item in value]
        return [leaf for item in found for leaf in (item if isinstance(item, list) else [item])]
    return _reach(value.get(path[0]), path[1:]) if isinstance(value, dict) else None


def text_columns(table: Table, asked: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """The text's columns, none of them `taken`. A title is joined to its body."""
    if asked:
        return asked_columns(table, asked)
    free = [column for column in table.columns if column not in taken]
    titles = [column for column in free if names.key(column) in names.TITLE][:1]
    for usual in names.TEXT:
        bodies = [column for column in free if names.key(column) in usual]
        if len(bodies) == 1:
            return titles + bodies
        if bodies:
            raise _in_doubt(table, "text", bodies)
    if titles:
        return titles
    # With a header, a column named as labels or ids is not the text, whatever is missing.
    free = [column for column in free if names.key(column) not in names.KNOWN]
    if len(table.columns) > 2:
        free = [column for column in free if not _holds_ids(table, column)]
    wording = {column: _wording(table, column) for column in free}
    wordy = [column for column in free if 1.5 * wording[column] > max(wording.values())]
    if len(wordy) == 1 or len(table.columns) == len(free) == 1:
        return wordy or free
    raise _in_doubt(table, "text", wordy)


def label_columns(table: Table, rows: Sequence[Row], texts: Sequence[str]) -> list[str]:
    """The labels' columns, when the user has named none."""
    free = [c for c in table.columns if c not in texts and names.key(c) not in names.ID]
    if table.named:
        free = [c for c in free if c != names.unnamed(table.columns.index(c))]
    *sure, likely = ([c for c in free if names.stem(c) in usual] for usual in names.LABELS)
    for columns in sure:
        if len({names.stem(column) for column in columns}) > 1:
            raise _in_doubt(table, "label", columns)
        if columns:
            return columns + _run_on(table, rows, columns[-1])
    flags = [column for column in free if holds_flags(column_values(rows, column))]
    if len(flags) > 1:
        if set(likely) <= set(flags):
            return flags
        raise _in_doubt(table, "label", likely + flags)
    if len({names.stem(column) for column in likely}) == 1:
        return likely + _run_on(table, rows, likely[-1])
    rest = [column for column in free if any(_head(table, column))]
    if len(rest) > 1 or len(table.head) >= FEW:
        rest = [column for column in rest if not _holds_ids(table, column)]
    # An unfamiliar name is trusted only for the one column beside the text.
    if len(rest) == 1 and (not table.named or len(free) == 1) and _recurs(table, rest[0]):
        return rest
    raise _in_doubt(table, "label", likely)


def _run_on(table: Table, rows: Sequence[Row], column: str) -> list[str]:
    """The nameless columns after a label column, where people type a row's further labels."""
    after = list(enumerate(table.columns))[table.columns.index(column) + 1 :]
    nameless = [c for _, c in takewhile(lambda pair: pair[1] == names.unnamed(pair[0]), after)]
    if not nameless:
        return []
    first, second = (set(clean_labels(column_values(rows, c))) for c in (column, nameless[0]))
    return nameless if first & second else []


def asked_columns(table: Table, asked: Sequence[str]) -> list[str]:
    found = []
    for wanted in asked:
        if column := names.locate(wanted, table.columns):
            found.append(column)
        elif any(value not in (None, []) for value in column_values(table.head, wanted)):
            found.append(wanted)
        elif "," in wanted:
            found += asked_columns(table, wanted.split(","))
        else:
            raise InputError(f"{table.name} has no column {wanted!r}. {_listing(table)}")
    return found


def _head(table: Table, column: str) -> list[str]:
    return [as_text(value).strip() for value in column_values(table.head, column)]


def _wording(table: Table, column: str) -> int:
    """How much a column says that is new. Labels repeat, and numbers say nothing."""
    pieces = {piece for value in _head(table, column) for piece in SEPARATOR.split(value)}
    return sum(len(piece.encode()) for piece in pieces if re.search(r"[^\W\d]", piece))


def _holds_ids(table: Table, column: str) -> bool:
    values = _head(table, column)
    code = r"[\w:./-]+" if len(values) >= FEW else r"[\w:./-]*\d[\w:./-]*"
    return len(set(values)) == len(values) and all(re.fullmatch(code, v, re.A) for v in values)


def _recurs(table: Table, column: str) -> bool:
    """Whether a column could be labels: too few rows to tell, or short values that come again."""
    values = _head(table, column)
    pieces = [piece for value in values for piece in SEPARATOR.split(value)]
    words = [word for piece in pieces for word in piece.split()]
    short = len(words) <= 10 * len(values) and not any(re.search("[。！？]", v) for v in values)
    return short and (len(values) < FEW or len(set(words)) < 0.9 * len(words))


def _listing(table: Table) -> str:
    shown = ", ".join(table.columns[:30]) + (", ..." if len(table.columns) > 30 else "")
    return f"Read as {table.form}, its columns are: {shown}."


def _in_doubt(table: Table, role: str, candidates: Sequence[str]) -> InputError:
    cause = f"could be {' or '.join(candidates)}" if candidates else "was not found"
    return InputError(
        f"{table.name}: the {role} column {cause}. {_listing(table)} "
        f"Give its name or number with --{role}-column."
    )
