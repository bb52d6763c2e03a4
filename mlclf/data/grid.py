"""From a grid of cells, as in CSV or a sheet, to a table: where the header is, and what fits it."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from mlclf.data import names
from mlclf.data.header import Cells, filled_width, header_row, title_rows, usual_width
from mlclf.data.labels import clean_label
from mlclf.data.options import ReadOptions
from mlclf.data.table import Row, Table, peek
from mlclf.errors import InputError, unknown

log = logging.getLogger(__name__)

Numbered = tuple[int, Cells]  # with the line that the row starts on


def grid_table(
    name: str, form: str, grid: Iterable[Numbered], options: ReadOptions, delimiter: str = ""
) -> Table:
    """The table in a grid. A sheet has no `delimiter`."""
    head, grid = peek(grid)
    rows = [cells for _, cells in head]
    top = header_row(name, rows, options)
    if top is None:
        header, columns = None, list(map(names.unnamed, range(usual_width(rows))))
        start = title_rows(rows) if len(columns) > 1 else 0
    else:
        header, start = rows[top], top + 1
        columns = _column_names(header, rows[start:])
    grid = islice(grid, start, None)
    fitted = _fit(name, grid, header, columns, options.overflow_column, delimiter)
    table = Table(name, form, fitted, columns, named=top is not None)
    if top is None:
        table.details.append("no header")
    if top or (start and top is None):
        table.details.append(f"the table starts on line {head[top or start][0]}")
    return table


def _column_names(header: Cells, below: Sequence[Cells]) -> list[str]:
    """Distinct names. Empty, nameless columns at the right are left out."""
    width = max(filled_width(cells[: len(header)]) for cells in (header, *below))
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
    spill = overflow and names.locate(overflow, columns)
    if overflow and not spill:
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
        elif len(cells) > width and (surplus := filled_width(cells[width:])):
            if not delimiter:  # a note beside the table, in a column of its own
                beside = map(names.unnamed, range(width, width + surplus))
                yield dict(zip([*columns, *beside], cells, strict=False))
                continue
            if not spill:
                raise InputError(
                    f"{name}, line {line}: {width + surplus} cells where {width} were expected. "
                    f"Put a cell that holds {delimiter!r} in quotes, or name its column "
                    "(by name or number) with --overflow-column."
                )
            span = slice(columns.index(spill), columns.index(spill) + surplus + 1)
            cells[span] = [delimiter.join(cells[span])]
        yield dict(zip(columns, cells, strict=False))
    if short:
        log.info(
            f"{name}: rows with fewer than {width} cells, the rest taken as empty: "
            f"{short:,}, first on line {first_short}."
        )
