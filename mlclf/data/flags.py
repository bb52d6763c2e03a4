"""Yes, no and not judged, as people and programs write them in 0/1 columns."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from mlclf.data.dataset import Labels
from mlclf.data.labels import as_text, as_texts, clean_label
from mlclf.data.table import HEAD, Formula
from mlclf.errors import InputError

TICKS = frozenset("√✓✔☑✅🗸v")
YES = TICKS | {"true", "yes", "checked", "selected", *"tyx是对對有☒●■"}
FILLERS = frozenset(["", *"-–—－/无無"])  # a no among marks, but as often put in any empty cell
NO = FILLERS | {"false", "no", "unchecked", "not selected", *"fn否错錯×✗✘✕❌☐□"}
MISSING = frozenset(["na", "n/a", "null", "\\n"])  # an empty cell, as R and databases write it
NOT_JUDGED = frozenset(["?", "？", "nan"])


class Judgements(NamedTuple):
    """What the label cells say of each row."""

    labels: list[Labels]
    unjudged: list[Labels] | None
    blank: list[int]  # rows with empty cells, which may mean "no label" or "not labelled yet"
    pending: list[int]  # rows that are plainly not labelled yet
    asked: Labels | None = None  # if the cells are yes or no, the labels that they are about


def spelling(value: Any) -> str:
    word = clean_label(value).casefold().removesuffix("\ufe0f")  # the emoji form of a tick
    return "" if word in MISSING else word


def flag(value: Any) -> bool | None:
    """A cell as yes or no; None if it is neither."""
    text = spelling(value)
    try:
        return {0.0: False, 1.0: True}.get(float(text.replace(",", ".")))
    except ValueError:
        return True if text in YES else False if text in NO else None


def holds_flags(values: Iterable[Any]) -> bool:
    """Mostly 0/1. A stray value is then an error, rather than the quiet loss of a label."""
    filled = Counter(islice(filter(str.strip, map(as_text, values)), HEAD))
    silent = NOT_JUDGED | FILLERS
    judged = {cell: count for cell, count in filled.items() if spelling(cell) not in silent}
    flags = sum(n for cell, n in judged.items() if flag(cell) is not None or type(cell) is Formula)
    return flags > 0.7 * sum(judged.values())


def flagged_labels(columns: Mapping[str, Sequence[Any]], blank_is_no: bool = False) -> Judgements:
    """The judgements in 0/1 columns, which are named after their labels.

    A blank is a no where a column has only marks, and not judged where it has noes too.
    """
    cells = {column: as_texts(values) for column, values in columns.items()}
    spelled = {column: {c: spelling(c) for c in set(values)} for column, values in cells.items()}
    empty = _empty_rows(cells, spelled)
    crosses = _crosses_mean_no(cells, spelled, len(empty))
    chosen, unsure, has_noes = [], [], False
    for column, values in cells.items():
        name, words = clean_label(column), spelled[column]
        meanings = {cell: flag(cell) and not (crosses and words[cell] == "x") for cell in words}
        open_cells = {cell for cell, word in words.items() if word in NOT_JUDGED}
        if strays := {cell for cell in words.keys() - open_cells if meanings[cell] is None}:
            row = min(map(values.index, strays))
            raise InputError(f"row {row + 1} has {values[row]!r} in the 0/1 column {column!r}")
        if not blank_is_no and any(words[cell] and meanings[cell] is False for cell in words):
            open_cells |= {cell for cell, word in words.items() if not word}
            has_noes = True
        marked = {cell: name if yes else "" for cell, yes in meanings.items()}
        chosen.append(list(map(marked.__getitem__, values)))
        if open_cells:
            unsure.append([name if cell in open_cells else "" for cell in values])
    labels, unjudged = _by_row(chosen), _by_row(unsure)
    pending = [row for row, names in enumerate(unjudged) if len(names) == len(cells)]
    asked = tuple(map(clean_label, cells))
    if has_noes:
        return Judgements(labels, unjudged or None, [], sorted({*pending, *empty}), asked)
    return Judgements(labels, unjudged or None, empty, pending, asked)


def _by_row(columns: list[list[str]]) -> list[Labels]:
    return [tuple(filter(None, row)) for row in zip(*columns, strict=True)]


def _empty_rows(cells: dict[str, Sequence[str]], spelled: dict[str, dict[str, str]]) -> list[int]:
    if not all("" in words.values() for words in spelled.values()):
        return []
    rows: Iterable[int] = range(len(next(iter(cells.values()))))
    for column, values in cells.items():
        rows = [row for row in rows if not spelled[column][values[row]]]
    return list(rows)


def _crosses_mean_no(
    cells: dict[str, Sequence[str]], spelled: dict[str, dict[str, str]], empty_rows: int
) -> bool:
    """An x is a mark, except beside ticks in a sheet that has no other way to say no."""
    words = {word for column in spelled.values() for word in column.values()}
    if not (words & TICKS and words - TICKS - NOT_JUDGED - {""} == {"x"}):
        return False
    return all(sum(not cell.strip() for cell in values) == empty_rows for values in cells.values())
