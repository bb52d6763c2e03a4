"""Where a grid's header is, if it has one, and how wide the grid is."""

import re
from collections.abc import Sequence
from itertools import chain
from statistics import median, mode
from typing import Any

from mlclf.data import names
from mlclf.data.labels import as_text, clean_label
from mlclf.data.options import ReadOptions
from mlclf.data.table import FEW
from mlclf.errors import InputError

Cells = list[Any]  # a blank row has none

TITLE_ROWS = 30  # how far down a header may be
NUMBER = re.compile(r"[-+]?\d[\d.,| ]*")
NAME = re.compile(r"(?!\d)[^.,!?。，！？]{1,30}")


def header_row(name: str, rows: Sequence[Cells], options: ReadOptions) -> int | None:
    """The index of the row that names the columns."""
    if options.header is False or not any(rows):
        return None
    hits, index = known_header(rows, options)
    if hits:
        return index
    enough = min(usual_width(rows), 2)
    index = next((i for i, cells in enumerate(rows) if filled_width(cells) >= enough), 0)
    return index if options.header or _stands_out(name, rows[index], rows[index + 1 :]) else None


def known_header(rows: Sequence[Cells], options: ReadOptions) -> tuple[int, int]:
    """The early row with the most usual or asked-for column names: how many, and its index."""
    asked = (*options.text_columns, *options.label_columns)
    known = names.KNOWN | {names.key(name) for name in asked if not name.isdigit()}
    best = (0, 0)
    for index, cells in enumerate(rows[:TITLE_ROWS]):
        hits = [n for n, cell in enumerate(cells) if _short(cell) and names.key(cell) in known]
        # One usual name may be a label, such as "question", in a file with no header.
        if len(hits) == 1 and not _heads_column(rows, index, hits[0]):
            continue
        if len(hits) > best[0]:
            best = (len(hits), index)
    return best


def title_rows(rows: Sequence[Cells]) -> int:
    """How many rows at the top are plainly no data: "# notes", or a title over a blank row."""
    count = 0
    for index, cells in enumerate(rows[:TITLE_ROWS]):
        if filled_width(cells) > 1:
            break
        if not cells or as_text(cells[0]).startswith("# "):
            count = index + 1
    return count


def filled_width(cells: Cells) -> int:
    """The number of cells up to the last that holds something."""
    return max((index + 1 for index, cell in enumerate(cells) if as_text(cell).strip()), default=0)


def usual_width(rows: Sequence[Cells]) -> int:
    """The width of a grid with no header. Its last column may be mostly empty."""
    rows = [cells for cells in rows if cells] or [[]]
    widths = list(map(filled_width, rows))
    usual, widest = mode(reversed(widths)), max(widths)
    sparse_last = widest == usual + 1 or (usual == 1 and widest > 1)
    return min(mode(map(len, reversed(rows))), usual + sparse_last)


def _short(cell: Any) -> bool:
    return len(as_text(cell)) <= 100


def _heads_column(rows: Sequence[Cells], index: int, column: int) -> bool:
    """Whether a cell stands under titles only, among short cells, and does not come again."""
    cells, above = rows[index], rows[:index]
    return (
        all(filled_width(row) < filled_width(cells) for row in above[title_rows(above) :])
        and all(map(_short, cells))
        and all(row == cells or row[column : column + 1] != [cells[column]] for row in rows)
    )


def _stands_out(name: str, cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row of unfamiliar words is a header: it is unlike everything under it."""
    over_numbers = over_longer = False
    for index, top in enumerate(map(clean_label, cells)):
        column = [v for row in below if index < len(row) and (v := as_text(row[index]).strip())]
        if not (top and column):
            continue
        length = median(map(len, column))
        pieces = (re.split(r"\s*[,|;，；、 ]\s*", value) for value in column)
        if not NAME.fullmatch(top) or top in column or (length <= 20 and top in chain(*pieces)):
            return False
        over_numbers |= all(map(NUMBER.fullmatch, column))
        over_longer |= 2 * len(top) < length
    if filled_width(cells) < 2:
        return False
    if over_longer and not over_numbers and len(below) < FEW:
        raise InputError(
            f"{name}: the row {cells} could be a header or data. Pass --header or --no-header."
        )
    return over_numbers or over_longer
