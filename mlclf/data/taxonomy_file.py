"""Reading a taxonomy: one name a line, or a table with `name` and what else is known."""

import difflib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mlclf.data.files import read_text
from mlclf.data.formats import open_table
from mlclf.data.labels import as_text, check_label_count, clean_label, clean_labels
from mlclf.data.names import names_labels
from mlclf.data.options import ReadOptions
from mlclf.data.table import NumberedRow
from mlclf.data.taxonomy import LabelError, Taxonomy
from mlclf.errors import InputError

_COLUMNS = "name", "description", "parent", "group", "aliases"
_TABLE_START = re.compile(r'\s*[\[{]|(?:.*[,;\t])?"?\s*name\s*"?(?:[,;\t]|\r?\n)', re.IGNORECASE)


def read_taxonomy(path: str | os.PathLike[str]) -> Taxonomy:
    lines: dict[str, int] = {}
    facts: dict[str, dict[str, str]] = {column: {} for column in _COLUMNS[1:]}
    for line, row in _rows(Path(path)):
        if not (name := clean_label(row.get("name"))):
            if any(map(clean_label, row.values())):
                raise InputError(f"{path}, line {line}: the name is empty.")
            continue
        if lines.setdefault(name, line) != line:
            raise InputError(f"{path}, line {line}: {name!r} is already on line {lines[name]}.")
        for column in "description", "parent", "group":
            if value := clean_label(row.get(column)):
                facts[column][name] = value
        for alias in _aliases(row.get("aliases")):
            if (other := facts["aliases"].setdefault(alias, name)) != name:
                raise InputError(f"{path}, line {line}: {alias!r} is an alias of {other!r} too.")
    if not lines:
        raise InputError(f"{path} has no labels. Expected one name a line, or a `name` column.")
    check_label_count(len(lines))
    descriptions, parents, groups, aliases = facts.values()
    aliases = {alias: name for alias, name in aliases.items() if alias != name}
    parents = {child: aliases.get(parent, parent) for child, parent in parents.items()}
    try:
        names = Taxonomy([]).including(list(lines)).names  # a parent may be named only by a path
        return Taxonomy(names, descriptions, parents, groups, aliases).including([])
    except LabelError as error:
        raise InputError(f"{path}, line {lines.get(error.label, 1)}: {error}") from None


def _rows(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    if path.suffix.lower() not in (".xlsx", ".parquet"):
        text = read_text(path)
        if not _TABLE_START.match(text) and path.suffix.lower() not in (".csv", ".tsv"):
            yield from enumerate(({"name": line} for line in text.splitlines()), 1)
            return
    table = open_table(path, ReadOptions(header=True))
    columns = [column.strip().lower() for column in table.columns]
    if len(columns) == 1 and names_labels(columns[0]):  # a heading such as "labels" is no label
        columns = ["name"]
    if "name" not in columns:
        if len(columns) > 1:
            raise InputError(f"{path} needs a column called `name`; it has {table.columns}.")
        names = [*table.columns, *(row[table.columns[0]] for row in table.rows)]  # no header
        yield from enumerate(({"name": name} for name in names), 1)
        return
    for column in set(columns) - set(_COLUMNS):  # others are the user's notes, unless misspelt
        for meant in difflib.get_close_matches(column, _COLUMNS, n=1, cutoff=0.8):
            raise InputError(f"{path} has a column {column!r}. Did you mean {meant!r}?")
    for place, row in enumerate(table.rows, 1):
        cells = {key: row.get(column) for key, column in zip(columns, table.columns, strict=True)}
        yield row.line if isinstance(row, NumberedRow) else place, cells


def _aliases(cell: Any) -> tuple[str, ...]:
    return clean_labels(
        cell if isinstance(cell, list) else re.split("[,，;；|、\n]", as_text(cell))
    )
