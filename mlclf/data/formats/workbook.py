"""Excel workbooks: choosing the sheet, and reading its cells as they look."""

import html
import io
import re
import warnings
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any, BinaryIO

from mlclf.data.files import BLOCK, check_unpacked_size
from mlclf.data.formats.grid import Numbered, grid_table
from mlclf.data.formats.header import Cells, column_cells, known_header, usual_width
from mlclf.data.labels import printable
from mlclf.data.options import ReadOptions
from mlclf.data.table import Formula, Table
from mlclf.errors import InputError, unknown

MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
FORMULA = re.compile(
    rb'<c r="([A-Z]+\d+)"([^>]*)><f[^>]*>(?:([^<]*)</f>)?(?:<v>([^<]*)</v>|<v ?/>)?</c>'
)
LONGEST_FORMULA = 2**15  # in bytes
SHEET_ROWS = 200  # a sheet is chosen by this many
ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")  # characters that XML cannot hold
# XML parsers' errors are SyntaxErrors.
DAMAGE = (zipfile.BadZipFile, zlib.error, LookupError, SyntaxError, ValueError, TypeError, OSError)

Merges = dict[int, set[tuple[int, int]]]  # by first row, each merge's column and last row
Formulas = dict[int, dict[int, str]]  # by row and column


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
    rows = partial(_rows, name, archive=archive)
    first, *rest = sheets = _choose_sheets(name, book.worksheets, options)
    table = grid_table(name, "xlsx", rows(first), options)
    parts = [table.rows]
    for sheet in rest:
        grid, own = rows(sheet), options
        if table.named and not _has_header(_top(name, sheet), table.columns, options):
            grid, own = chain([(0, table.columns)], grid), replace(options, header=True)
        parts.append(grid_table(name, "xlsx", grid, own).rows)
    table.set_rows(chain(*parts), table.columns)
    table.details.append("sheet " + " + ".join(repr(sheet.title) for sheet in sheets))
    return table


def _damaged(name: str, error: Exception) -> InputError:
    return InputError(f"{name} is not a whole xlsx workbook ({error}). Unpack it if it is a zip.")


def _choose_sheets(name: str, sheets: list[Any], options: ReadOptions) -> list[Any]:
    """The sheets asked for; or the one whose header fits best, and those that it goes on in."""
    by_title = {sheet.title: sheet for sheet in sheets}
    if options.sheet is not None:
        titles = [options.sheet] if options.sheet in by_title else options.sheet.split(",")
        if missing := [title for title in titles if title not in by_title]:
            raise unknown("sheet", missing[0], map(printable, by_title))
        return [by_title[title] for title in titles]
    if len(sheets) == 1:
        return sheets
    visible = (sheet for sheet in sheets if sheet.sheet_state == "visible")
    tops = {sheet.title: rows for sheet in visible if (rows := _top(name, sheet))}
    if len(tops) < 2:
        return [by_title[title] for title in tops] or sheets[:1]
    hits = {title: min(known_header(rows, options)[0], 2) for title, rows in tops.items()}
    best, *rivals = [title for title in hits if hits[title] == max(hits.values())]
    further = [t for t in tops if hits[t] < hits[best] and _resembles(tops[t], tops[best])]
    # Under a header of its own, or with each label once, a sheet may be other data or a legend.
    rivals += [t for t in further if hits[t] or not _resembles(tops[t], tops[t])]
    if rivals:
        listed = printable(",".join(dict.fromkeys([best, *further, *rivals])))
        raise InputError(
            f"{name} has several sheets: {listed.replace(',', ', ')}. "
            f"Choose one with --sheet, or read them all with --sheet '{listed}'."
        )
    return [by_title[title] for title in (best, *further)]


def _top(name: str, sheet: Any) -> list[Cells]:
    return [cells for _, cells in islice(_rows(name, sheet), SHEET_ROWS) if cells]


def _has_header(rows: list[Cells], columns: list[str], options: ReadOptions) -> bool:
    return bool(known_header(rows, replace(options, text_columns=tuple(columns)))[0])


def _resembles(rows: list[Cells], others: list[Cells]) -> bool:
    """Whether rows have several cells, and in some column the values that recur in the others."""
    width = usual_width(rows)
    for index in range(width if width > 1 else 0):
        usual, cells = Counter(column_cells(others, index)), column_cells(rows, index)
        if 2 * sum(usual[cell] > 1 for cell in cells) > len(cells):
            return True
    return False


def _rows(name: str, sheet: Any, archive: zipfile.ZipFile | None = None) -> Iterator[Numbered]:
    """The sheet's rows. Given the archive, merged cells and formulas with no value count too."""
    try:
        merges, formulas = _markup(sheet, archive) if archive else ({}, {})
        sheet.reset_dimensions()  # some programs state them wrongly
        carried: dict[int, tuple[Any, int]] = {}  # by column: the value, and its last row
        width = 0
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            if not values:
                yield number, []
                continue
            width = max(width, len(values))
            cells = [*map(_cell, values), *[""] * (width - len(values))]
            for column, formula in formulas.get(number, {}).items():
                cells[column] = formula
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


def _markup(sheet: Any, archive: zipfile.ZipFile) -> tuple[Merges, Formulas]:
    """The merges and the formulas with no stored value, which openpyxl's stream leaves out."""
    from openpyxl.utils import coordinate_to_tuple, range_boundaries

    # XlsxWriter stores 0 for every formula, and asks for the workbook to be calculated on opening.
    book = archive.read("xl/workbook.xml") if "xl/workbook.xml" in archive.namelist() else b""
    unset = (b"", b"0") if b'fullCalcOnLoad="1"' in book else (b"",)
    merges: Merges = defaultdict(set)
    formulas: Formulas = defaultdict(dict)
    tail = b""
    with archive.open(sheet._worksheet_path) as xml:
        for block in iter(partial(xml.read, BLOCK), b""):
            block = tail + block
            for span in MERGED.findall(block):
                column, first, _, last = range_boundaries(span.decode())
                merges[first].add((column - 1, last))
            for place, kind, source, value in FORMULA.findall(block) if b"<f" in block else ():
                if value in unset and b't="str"' not in kind:  # a stored text may be empty
                    row, column = coordinate_to_tuple(place.decode())
                    formulas[row][column - 1] = _formula(html.unescape(source.decode()))
            tail = block[-LONGEST_FORMULA:]
    return merges, formulas


def _formula(source: str) -> str:
    """People write ="007" to keep a text as it is, and that needs no calculation."""
    if quoted := re.fullmatch(r'"((?:[^"]|"")*)"', source):
        return quoted[1].replace('""', '"')
    return Formula(f"={source}")
