"""What every format is read into: named columns, and rows that arrive one at a time."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeVar

from mlclf.data.nested import structure
from mlclf.data.options import BlankLabels

Row = dict[str, Any]
Item = TypeVar("Item")

HEAD = 1000  # a file's layout is judged by this many rows
FEW = 20  # in fewer rows than this, values may fail to recur by chance


class Formula(str):
    """A spreadsheet formula whose value the file does not hold."""


class NumberedRow(dict[str, Any]):
    """A row that knows the line of its file on which it starts."""

    __slots__ = ("line",)

    line: int


def numbered(cells: Any, line: int) -> NumberedRow:
    row = NumberedRow(cells)
    row.line = line
    return row


def peek(items: Iterable[Item]) -> tuple[list[Item], Iterator[Item]]:
    """The first items, and all the items from the start."""
    items = iter(items)
    head = list(islice(items, HEAD))
    return head, chain(head, items)


def draw(items: Sequence[Item], count: int = HEAD) -> list[Item]:
    """A fixed random sample. The first or every nth item would miss parts of a sorted file."""
    return random.Random(0).sample(items, count) if len(items) > count else list(items)


@dataclass(frozen=True)
class Hints:
    """What is known of a table from the tool that wrote it."""

    texts: Sequence[str] = ()  # the text's columns
    labels: Sequence[str] = ()  # the labels are in one of these
    ignored: frozenset[str] = frozenset()  # columns that hold neither
    separator: str | None = None
    spaced: bool = False  # whether spaces join labels
    blank_labels: BlankLabels | None = None
    finished: str | None = None  # a column that is filled in once a row has been labelled


class Table:
    """The rows of a file with all their columns, as they were written. `rows` runs once."""

    def __init__(
        self,
        name: str,
        form: str,
        rows: Iterable[Row],
        columns: Iterable[str] = (),
        named: bool = True,
    ) -> None:
        self.name = name
        self.form = form  # such as "CSV"
        self.named = named  # whether the file itself names the columns
        self.details: list[object] = []  # for the line that says how the file was read
        self.hints = Hints()
        self.features: dict[str, str] = {}  # each feature's column
        self.set_rows(rows, columns)

    def set_rows(self, rows: Iterable[Row], columns: Iterable[str] = ()) -> None:
        self.head, self.rows = peek(rows)
        self.columns = list(dict.fromkeys(chain(columns, *self.head)))

    def __str__(self) -> str:
        details = ", ".join(map(str, self.details))
        return f"{self.name} as {self.form}" + (f" ({details})" if details else "")


def column_values(rows: Sequence[Row], column: str) -> list[Any]:
    """A column's cells. `a.b` is the `b` of each object under `a`, unless it is a column itself."""
    if "." in column and not any(column in row for row in rows):
        return [_reach(row, column.split(".")) for row in rows]
    return [row.get(column) for row in rows]


def _reach(value: Any, path: list[str]) -> Any:
    if not path:
        return value
    value = structure(value)  # a table spells its objects out
    if isinstance(value, list):
        found = [_reach(item, path) for item in value]
        return [leaf for item in found for leaf in (item if isinstance(item, list) else [item])]
    return _reach(value.get(path[0]), path[1:]) if isinstance(value, dict) else None
