"""CSV, TSV and their kin: finding the delimiter, and cutting lines into cells."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from mlclf.data import input_limits, names
from mlclf.data.formats.grid import Numbered, grid_table
from mlclf.data.formats.header import TITLE_ROWS, Cells, known_header, title_rows
from mlclf.data.options import ReadOptions
from mlclf.data.table import Table, peek
from mlclf.errors import InputError

DELIMITERS = "\t,;|，"
NONE = "\x1f"  # the delimiter of a single column, since no text holds it
SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "none": NONE}

# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
FORMULA = re.compile(r"'*[=+\-@\t\r]")


def delimited_table(
    name: str, lines: Iterable[str], options: ReadOptions, suffix: str, labelled: bool
) -> Table:
    """The table in these lines, or one text per line if there is none."""
    csv.field_size_limit(max(csv.field_size_limit(), input_limits.MAX_LINE))
    head, lines = peek(lines)
    tabular = suffix in (".csv", ".tsv")
    delimiter = options.delimiter and SPELLED.get(options.delimiter, options.delimiter)
    if head and (hint := re.fullmatch(r'"?sep=(.)"?\s*', head[0])):  # Excel's own hint
        delimiter = delimiter or hint[1]
        lines = chain(["\n"], islice(lines, 1, None))
    delimiter = delimiter or _delimiter(head, options, tabular, labelled)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise InputError(f"--delimiter takes one character, 'tab' or 'none', not {delimiter!r}.")
    if delimiter == NONE and not (tabular or options.header or options.text_columns):
        rows = ({"text": line.rstrip("\r\n")} for line in lines)
        return Table(name, "one text per line", rows, ["text"])
    if delimiter == "\t" or (delimiter == NONE and suffix == ".tsv"):
        form, grid = "TSV", _tab_rows(lines, _tab_width(head))
    else:
        form, grid = "CSV", _csv_rows(name, lines, delimiter)
    table = grid_table(name, form, grid, options, delimiter)
    if delimiter not in ("\t", ",", NONE):
        table.details.append(f"cut at {delimiter!r}")
    return table


def _delimiter(head: list[str], options: ReadOptions, tabular: bool, labelled: bool) -> str:
    """The delimiter that reveals a header, or else the one that cuts the lines evenly."""
    best, choice = (0, 0.0), NONE
    for delimiter in DELIMITERS:
        rows = _cut(head, delimiter)
        width, evenness = _common_width(rows[title_rows(rows) :] if tabular or labelled else rows)
        even = width > 1 and evenness >= (0.5 if delimiter == "\t" else 0.8)
        hits, index = known_header(rows, options)
        header = len(rows[index]) if hits else 0
        # The wrong delimiter may cut one usual name out of a row of data.
        lone = header > 1 and delimiter != "，" and (tabular or even)
        if (header > 1 and hits > 1) or (lone and header == width and evenness >= 0.7):
            score = (hits, evenness)
        elif even and (delimiter == "\t" or ((tabular or labelled) and delimiter != "，")):
            score = (0, evenness + (delimiter == "\t"))  # prose has commas, but hardly tabs
        elif lone:
            score = (0, 0.1)
        else:
            continue
        if score > best:
            best, choice = score, delimiter
    top = next(chain.from_iterable(_cut(head[:TITLE_ROWS], NONE)), "")
    return NONE if not best[0] and names.key(top) in names.KNOWN and tabular else choice


def _cut(lines: list[str], delimiter: str) -> list[Cells]:
    """A lenient first look at the cells."""
    if delimiter == "\t":
        return [cells for _, cells in _tab_rows(lines, _tab_width(lines))]
    return _quoted_cut(lines, delimiter)


def _quoted_cut(lines: list[str], delimiter: str) -> list[Cells]:
    try:
        return list(map(_tidy, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)))
    except csv.Error:
        return []


def _tab_width(lines: list[str]) -> int:
    return _common_width([cells for cells in _quoted_cut(lines, "\t") if len(cells) > 1])[0]


def _common_width(rows: list[Cells]) -> tuple[int, float]:
    """The commonest number of cells, and the share of rows that have it."""
    widths = Counter(len(cells) for cells in rows if cells)
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    return width, widths[width] / max(widths.total(), 1)


def _tidy(cells: list[str]) -> Cells:
    """No cells for a blank row or a code fence, and no apostrophe before a formula."""
    joined = "".join(cells).strip()
    if not joined or (len(cells) == 1 and re.fullmatch(r"```\w*", joined)):
        return []
    if "'" in joined:
        return [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in cells]
    return cells


def _csv_rows(name: str, lines: Iterable[str], delimiter: str) -> Iterator[Numbered]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, _tidy(cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: a quote opens here and is not closed at the end of its cell. "
            'Inside a quoted cell, write a quote as "".'
        ) from error


def _tab_rows(lines: Iterable[str], width: int) -> Iterator[Numbered]:
    """Spreadsheets quote TSV cells and corpora do not, so each row is judged alone."""
    lines = iter(lines)
    ahead: deque[str] = deque()
    number = 1
    while line := (ahead.popleft() if ahead else next(lines, "")):
        cells, extra = line.rstrip("\r\n").split("\t"), 0
        if line[0] == '"' or '\t"' in line:
            cells, extra = _quoted_row(line, ahead, lines, width) or (cells, 0)
        yield number, _tidy(cells)
        number += 1 + extra
        for _ in range(extra):
            ahead.popleft()


def _quoted_row(
    line: str, ahead: deque[str], lines: Iterator[str], width: int
) -> tuple[list[str], int] | None:
    """The cells if quotes count, and how many more lines they take; None if quotes are text.

    Quotes are text where they do not pair up, or would fuse two lines that are each a whole row.
    Lines that are looked at are left in `ahead`.
    """

    def following() -> Iterator[str]:
        whole_rows, current, index = 0, line, 0
        while current:
            whole_rows += width > 1 and current.count("\t") == width - 1
            if whole_rows > 1:
                return
            yield current
            if index == len(ahead):
                ahead.append(next(lines, ""))
            current, index = ahead[index], index + 1

    reader = csv.reader(following(), delimiter="\t", strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    return (cells, reader.line_num - 1) if len(cells) >= width else None
