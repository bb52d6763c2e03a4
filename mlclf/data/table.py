"""What every format is read into: named columns, and rows that arrive one at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

Row = dict[str, Any]
Item = TypeVar("Item")

HEAD = 1000  # a file's layout is judged by this many rows
FEW = 20  # in fewer rows than this, values may fail to recur by chance


def peek(items: Iterable[Item]) -> tuple[list[Item], Iterator[Item]]:
    """The first items, and all the items from the start."""
    items = iter(items)
    head = list(islice(items, HEAD))
    return head, chain(head, items)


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
        self.head, self.rows = peek(rows)
        self.columns = list(dict.fromkeys(chain(columns, *self.head)))

    def __str__(self) -> str:
        details = ", ".join(map(str, self.details))
        return f"{self.name} as {self.form}" + (f" ({details})" if details else "")
