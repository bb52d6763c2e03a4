"""From a grid of cells, as in CSV or a sheet, to a table: where the header is, and what fits it."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from statistics import median, mode
from typing import Any

from mlclf.data import names
from mlclf.data.labels import as_text, clean_label
from mlclf.data.options import ReadOptions
from mlclf.data.table import Row, Table, peek
from mlclf.errors import InputError, unknown

log = logging.getLogger(__name__)

Cells = list[Any]  # a blank row has none
Numbered = tuple[int, Cells]  # with the line that the row starts on

TITLE_ROWS = 30  # how far down a header may be
NUMBER = re.compile(r"[-+]?\d[\d.,| ]*")
NAME = re.compile(r"(?!\d)[^.,!?。，！？]{1,30}")


def grid_table(
    name: str, form: str, grid: Iterable[Numbered], options: ReadOptions, delimiter: str = " "
) -> Table:
    head, grid = peek(grid)
    rows = [cells for _, cells in head]
    top = _header_row(rows, options)
    if top is None:
        header, columns = None, [names.unnamed(index) for index in range(_usual_width(rows))]
    else:
        header = rows[top]
        columns = _column_names(header, rows[top + 1 :])
        for _ in range(top + 1):
            next(grid)
    fitted = _fit(name, grid, header, columns, options.overflow_column, delimiter)
    table = Table(name, form, fitted, columns, named=top is not None)
    if top != 0:
        table.details.append("no header" if top is None else f"header on line {head[top][0]}")
    return table


def known_header(rows: Sequence[Cells], options: ReadOptions) -> tuple[int, int]:
    """The early row with the most usual or asked-for column names: how many, and its index."""
    asked = (*options.text_columns, *options.label_columns)
    known = names.KNOWN | {names.key(name) for name in asked if not name.isdigit()}
    best = (0, 0)
    for index, cells in enumerate(rows[:TITLE_ROWS]):
        hits = [column for column, cell in enumerate(cells) if names.key(cell) in known]
        # One usual name may be a label, such as "question", in a file with no header.
        if len(hits) == 1 and not _heads_column(rows, index, hits[0]):
            continue
        if len(hits) > best[0]:
            best = (len(hits), index)
    return best


def _heads_column(rows: Sequence[Cells], index: int, column: int) -> bool:
    """Whether a cell stands under titles only, among short cells, and does not come again."""
    cells = rows[index]
    return (
        all(_width(above) < _width(cells) for above in rows[:index])
        and all(len(as_text(cell)) <= 40 for cell in cells)
        and all(row == cells or row[column : column + 1] != [cells[column]] for row in rows)
    )


def _header_row(rows: Sequence[Cells], options: ReadOptions) -> int | None:
    if options.header is False or not any(rows):
        return None
    hits, index = known_header(rows, options)
    if hits:
        return index
    usual = _usual_width(rows)
    index = next((i for i, cells in enumerate(rows) if _width(cells) >= min(usual, 2)), 0)
    return index if options.header or _stands_out(rows[index], rows[index + 1 :]) else None


def _stands_out(cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row of unfamiliar words is a header: it is unlike everything under it."""
    unlike = False
    for index, top in enumerate(map(clean_label, cells)):
        column = _values(below, index)
        if not (top and column):
            continue
        if not NAME.fullmatch(top):
            return False
        longest = median(map(len, column)) > 20
        if not longest and any(top in re.split(r"\s*[,|;，；、 ]\s*", value) for value in column):
            return False
        unlike |= all(map(NUMBER.fullmatch, column)) or 2 * len(top) < median(map(len, column))
    return unlike and _width(cells) > 1


def _values(rows: Sequence[Cells], column: int) -> list[str]:
    return [value for row in rows if column < len(row) and (value := as_text(row[column]).strip())]


def _width(cells: Cells) -> int:
    """The number of cells up to the last that holds something."""
    return max((index + 1 for index, cell in enumerate(cells) if as_text(cell).strip()), default=0)


def _usual_width(rows: Sequence[Cells]) -> int:
    """The width of a grid with no header. Its last column may be mostly empty."""
    rows = [cells for cells in rows if cells] or [[]]
    usual, widest = mode(map(_width, rows)), max(map(_width, rows))
    sparse_last = widest == usual + 1 or (usual == 1 and widest > 1)
    return min(mode(map(len, rows)), usual + sparse_last)


def _column_names(header: Cells, below: Sequence[Cells]) -> list[str]:
    """Distinct names. Empty, nameless columns at the right are left out."""
    width = max(_width(cells[: len(header)]) for cells in (header, *below))
    columns: dict[str, None] = {}
    for index, cell in enumerate(header[:width]):
        name = clean_label(cell) or names.unnamed(index)
        while name in columns:
            name = f"{name}_{index + 1}"
        columns[name] = None
    return list(columns)


def _fit(
    name: str,
    grid: Iterable[Numbered],
    header: Cells | None,
    columns: list[str],
    overflow: str | None,
    delimiter: str,
) -> Iterator[Row]:
    """Rows under their column names. In a single column, a gap is an empty text."""
    width = len(columns)
    if overflow and not names.locate(overflow, columns):
        raise unknown("column", overflow, columns)
    gaps, short, first_short = 0, 0, 0
    for line, cells in grid:
        if not cells or (cells == header and width > 1):  # joined exports repeat their header
            gaps += 1
            continue
        if width == 1:
            yield from ({columns[0]: ""} for _ in range(gaps))
            gaps = 0
        if len(cells) < width:
            short, first_short = short + 1, first_short or line
            cells = cells + [""] * (width - len(cells))
        elif len(cells) > width and (surplus := _width(cells[width:])):
            if not overflow:
                raise InputError(
                    f"{name}, line {line}: {width + surplus} cells where {width} were expected. "
                    f"Put a cell that holds {delimiter!r} in quotes, or name its column "
                    "(by name or number) with --overflow-column."
                )
            start = columns.index(names.locate(overflow, columns) or "")
            span = slice(start, start + surplus + 1)
            cells[span] = [delimiter.join(map(as_text, cells[span]))]
        yield dict(zip(columns, cells, strict=False))
    if short:
        log.info(
            f"{name}: rows with fewer than {width} cells, the rest taken as empty: "
            f"{short:,}, first on line {first_short}."
        )
