"""Excel workbooks: choosing the sheet, and reading its cells as they look."""

import io
import re
import warnings
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, BinaryIO

from mlclf.data.files import BLOCK, check_unpacked_size
from mlclf.data.grid import Numbered, grid_table
from mlclf.data.header import TITLE_ROWS, known_header
from mlclf.data.options import ReadOptions
from mlclf.data.table import Table
from mlclf.errors import InputError, unknown

MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")  # characters that XML cannot hold
# XML parsers' errors are SyntaxErrors.
DAMAGE = (zipfile.BadZipFile, zlib.error, LookupError, SyntaxError, ValueError, TypeError, OSError)


def workbook_table(name: str, file: BinaryIO, options: ReadOptions) -> Table:
    from openpyxl import load_workbook

    try:
        archive = zipfile.ZipFile(file)
        size = sum(entry.file_size for entry in archive.infolist())
        check_unpacked_size(size, file.seek(0, io.SEEK_END), name)
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            book = load_workbook(file, read_only=True, data_only=True)
    except InputError:
        raise
    except DAMAGE as error:
        raise _damaged(name, error) from error
    sheet = _choose_sheet(name, book.worksheets, options)
    table = grid_table(name, "xlsx", _rows(name, sheet, archive), options)
    table.details.append(f"sheet {sheet.title!r}")
    return table


def _damaged(name: str, error: Exception) -> InputError:
    return InputError(f"{name} is not a whole xlsx workbook ({error}). Unpack it if it is a zip.")


def _choose_sheet(name: str, sheets: list[Any], options: ReadOptions) -> Any:
    """The sheet asked for, or the one whose header fits best."""
    by_title = {sheet.title: sheet for sheet in sheets}
    if options.sheet is not None:
        if options.sheet not in by_title:
            raise unknown("sheet", options.sheet, by_title)
        return by_title[options.sheet]
    hits = {}
    for sheet in sheets:
        rows = [cells for _, cells in islice(_rows(name, sheet), TITLE_ROWS)]
        if any(rows) and sheet.sheet_state == "visible":
            hits[sheet.title] = min(known_header(rows, options)[0], 2)
    best = [title for title in hits if hits[title] == max(hits.values())]
    if len(best) > 1:
        raise InputError(f"{name} has several sheets: {', '.join(best)}. Choose one with --sheet.")
    return by_title[best[0]] if best else sheets[0]


def _rows(name: str, sheet: Any, archive: zipfile.ZipFile | None = None) -> Iterator[Numbered]:
    """The sheet's rows. Given the archive, a cell merged down several rows counts in each."""
    try:
        merges = _merges(sheet, archive) if archive else {}
        sheet.reset_dimensions()  # some programs state them wrongly
        carried: dict[int, tuple[Any, int]] = {}  # by column: the value, and its last row
        width = 0
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            if not values:
                yield number, []
                continue
            width = max(width, len(values))
            cells = [*map(_cell, values), *[""] * (width - len(values))]
            for column, last in merges.get(number, ()):
                if column < width:
                    carried[column] = (cells[column], last)
            for column, (value, last) in carried.items():
                if number <= last:
                    cells[column] = value
            yield number, cells if any(str(cell).strip() for cell in cells) else []
    except DAMAGE as error:
        raise _damaged(name, error) from error


def _cell(value: Any) -> Any:
    if isinstance(value, str) and "_x" in value:
        return ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    return "" if value is None else value


def _merges(sheet: Any, archive: zipfile.ZipFile) -> dict[int, set[tuple[int, int]]]:
    """By first row, the column and last row of each merge. openpyxl's stream leaves them out."""
    from openpyxl.utils import range_boundaries

    merges = defaultdict(set)
    tail = b""
    with archive.open(sheet._worksheet_path) as xml:
        for block in iter(partial(xml.read, BLOCK), b""):
            for span in MERGED.findall(tail + block):
                column, first, _, last = range_boundaries(span.decode())
                merges[first].add((column - 1, last))
            tail = block[-64:]
    return merges
