"""From a grid of cells, as in CSV or a sheet, to a table: where the header is, and what fits it."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from mlclf.data import names
from mlclf.data.formats.header import (
    Cells,
    filled_width,
    header_row,
    title_rows,
    usual_width,
    whole_header,
)
from mlclf.data.labels import clean_label, printable
from mlclf.data.options import ReadOptions
from mlclf.data.table import FEW, Row, Table, numbered, peek
from mlclf.errors import InputError, unknown

log = logging.getLogger(__name__)

Numbered = tuple[int, Cells]  # with the line that the row starts on
Spill = Callable[[Cells, int], int | None]  # the column that takes a row's surplus cells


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
        header, (named, start) = rows[top], whole_header(rows, top)
        columns = _column_names(named, rows[start:])
    grid = islice(grid, start, None)
    spill = _spill(columns, rows[start:], options.overflow_column, delimiter)
    fitted = _fit(name, grid, header, columns, spill, delimiter)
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
        if name in columns:
            name = f"{name}.{len(names.namesakes(name, list(columns)))}"
        columns[name] = None
    return list(columns)


def _spill(columns: list[str], rows: Sequence[Cells], asked: str | None, delimiter: str) -> Spill:
    """Where a long row's surplus belongs. Corpora leave tabs in their texts, unquoted."""
    if asked:
        if not (column := names.locate(asked, columns)):
            raise unknown("column", asked, map(printable, columns))
        return lambda cells, surplus: columns.index(column)
    regular = [cells for cells in rows if delimiter == "\t" and filled_width(cells) == len(columns)]
    if len(columns) < 2 or len(regular) < FEW:
        return lambda cells, surplus: None
    seen = [set(values) for values in zip(*regular, strict=False)][: len(columns)]
    text = max(range(len(columns)), key=lambda index: sum(map(len, seen[index])))
    del seen[text]

    def into_text(cells: Cells, surplus: int) -> int | None:
        """The text's, if the other columns then hold their usual values and the text holds none."""
        inside, others = (
            cells[text + 1 : text + surplus + 1],
            cells[:text] + cells[text + surplus + 1 :],
        )
        usual = all(cell in values for cell, values in zip(others, seen, strict=False))
        return text if usual and all(values.isdisjoint(inside) for values in seen) else None

    return into_text


def _fit(
    name: str,
    grid: Iterable[Numbered],
    header: Cells | None,
    columns: list[str],
    spill: Spill,
    delimiter: str,
) -> Iterator[Row]:
    """Rows under their column names. In a single column, a gap is an empty text."""
    width = len(columns)
    gaps, short, first_short = 0, 0, 0
    # Joined exports repeat their header, each with its byte-order mark.
    first, *rest = header or [""]
    repeats = [first, f"\ufeff{first}", f'\ufeff"{first}"'] if header and width > 1 else []
    for line, cells in grid:
        if not cells or (cells[0] in repeats and cells[1:] == rest):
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
                yield numbered(zip([*columns, *beside], cells, strict=False), line)
                continue
            if (into := spill(cells, surplus)) is None:
                raise InputError(
                    f"{name}, line {line}: {width + surplus} cells where {width} were expected. "
                    f"Put a cell that holds {delimiter!r} in quotes, or name its column "
                    "(by name or number) with --overflow-column."
                )
            span = slice(into, into + surplus + 1)
            cells[span] = [delimiter.join(cells[span])]
        yield numbered(zip(columns, cells, strict=False), line)
    if short:
        log.info(
            f"{name}: rows with fewer than {width} cells, the rest taken as empty: "
            f"{short:,}, first on line {first_short}."
        )
