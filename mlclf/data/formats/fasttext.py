"""fastText's lines: `__label__a __label__b text`."""

import re
from collections.abc import Iterable

from mlclf.data.table import Row, Table, numbered

LABEL = re.compile(r"(?<!\S)__label__([^\s,]+)[ ,]*")


def has_labels(lines: list[str], tabular: bool) -> bool:
    marked = [bool(LABEL.search(line)) for line in lines if line.strip()]
    # In a table whose cells carry the prefix, the header does not.
    return any(marked) and (marked[0] or not tabular)


def fasttext_table(name: str, lines: Iterable[str]) -> Table:
    rows = (numbered(_row(line), number) for number, line in enumerate(lines, 1) if line.strip())
    return Table(name, "fastText", rows)


def _row(line: str) -> Row:
    pieces = LABEL.split(line)
    return {"text": "".join(pieces[::2]).strip(), "labels": pieces[1::2]}
