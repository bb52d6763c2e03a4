"""A text that remembers its row: where its title ends, and its cells in the feature columns.

It is a string, so it passes through splits, folds and chunks as any text does.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Self


class RowText(str):
    __slots__ = "columns", "ends"

    columns: Mapping[str, str]  # each feature's cell
    ends: tuple[int, ...]  # of each text column's part, such as a title and a body

    def __new__(
        cls, text: str, columns: Mapping[str, str] | None = None, ends: tuple[int, ...] = ()
    ) -> Self:
        made = super().__new__(cls, text)
        made.columns, made.ends = columns or {}, ends
        return made

    @classmethod
    def joining(cls, parts: Sequence[str], columns: Mapping[str, str]) -> Self:
        """The parts that are not empty, on a line each."""
        ends = tuple(accumulate(len(part) + bool(part) for part in parts))
        return cls("\n".join(filter(None, parts)), columns, ends if len(parts) > 1 else ())


def columns_of(text: str) -> Mapping[str, str]:
    return text.columns if isinstance(text, RowText) else {}


def ends_of(text: str) -> tuple[int, ...]:
    return text.ends if isinstance(text, RowText) else ()


def with_columns(text: str, columns: Mapping[str, str]) -> RowText:
    return RowText(text, columns, ends_of(text))


def blanked(text: str, start: int, end: int) -> RowText:
    """With spaces in place of a span, so that every part stays where it was."""
    return RowText(text[:start].ljust(end) + text[end:], columns_of(text), ends_of(text))


def part_span(text: str, part: int) -> tuple[int, int]:
    """Where a text column's cell stands. A plain text of several lines has one on each."""
    ends = ends_of(text)
    if not ends and "\n" in text:
        ends = tuple(accumulate(len(line) + 1 for line in text.split("\n", part + 1)))
    return ((0, *ends)[part], ends[part]) if part < len(ends) else (0, 0)
