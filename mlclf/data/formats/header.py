"""Where a grid's header is, if it has one, and how wide the grid is."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, zip_longest
from statistics import median, mode
from typing import Any

from mlclf.data import names
from mlclf.data.content import DATE
from mlclf.data.flags import flag, holds_flags
from mlclf.data.labels import as_text, clean_label
from mlclf.data.options import ReadOptions
from mlclf.data.table import FEW
from mlclf.errors import InputError

Cells = list[Any]  # a blank row has none

TITLE_ROWS = 30  # how far down a header may be
NUMBER = re.compile(r"[-+]?\d[\d.,| ]*")
DIGITS = re.compile(r"\d+")
PIECES = re.compile(r"\s*[,|;，；、# ]\s*")
NAME = re.compile(r"(?!\d)[^.,!?。，！？]{1,30}")
RULE = re.compile(r"[:+]?-{3,}[-:+]*")  # under the header of a Markdown or SQL table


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


def whole_header(rows: Sequence[Cells], top: int) -> tuple[Cells, int]:
    """The column names of a header that may take several rows, and the index of the row after."""
    header, after = rows[top], top + 1
    second, third = (list(map(clean_label, row)) for row in [*rows[after : after + 2], [], []][:2])
    if third and all(cell.startswith('{"ImportId"') for cell in third):  # as Qualtrics writes it
        return header, after + 2
    words = list(filter(None, second))
    below = [column_cells(rows[after + 1 :], index) for index in range(len(second))]
    usual = len(words) > 1 and all(names.key(word) in names.KNOWN for word in words)
    translated = usual and not any(word in own for word, own in zip(second, below, strict=True))
    if translated or (words and all(map(RULE.fullmatch, words))):
        return header, after + 1
    # One heading spans several columns, and the next row names each of them.
    options = {i: word for i, word in enumerate(second) if _names_an_option(word, below[i])}
    uppers = [clean_label(cell) for cell, _ in zip_longest(header, second)]
    if any(i - 1 in options and uppers[i] in ("", uppers[i - 1]) for i in options):
        return [options.get(i, upper) for i, upper in enumerate(uppers)], after + 1
    return header, after


def known_header(rows: Sequence[Cells], options: ReadOptions) -> tuple[int, int]:
    """The early row with the most usual or asked-for column names: how many, and its index."""
    asked = [*options.text_columns, *options.label_columns, *options.feature_columns]
    if layout := options.remembered:
        asked += [*layout.text_columns, *layout.label_columns, *layout.feature_columns]
    known = (names.KNOWN | {names.key(name) for name in asked if not name.isdigit()}) - {"no"}
    best = (0, 0)
    for index, cells in enumerate(rows[:TITLE_ROWS]):
        hits = [
            column
            for column, cell in enumerate(cells)
            if _short(cell) and names.key(cell) in known and not _comes_again(rows, index, column)
        ]
        # One usual name may be a label, such as "question", in a file with no header.
        if len(hits) > best[0] and (len(hits) > 1 or _could_head(rows, index)):
            best = (len(hits), index)
    return best


def title_rows(rows: Sequence[Cells]) -> int:
    """How many rows at the top are plainly no data: "# notes", or a title over the table."""
    count = 0
    for index, cells in enumerate(rows[:TITLE_ROWS]):
        if filled_width(cells) > 1:
            break
        if not cells or as_text(cells[0]).startswith("# "):
            count = index + 1
    # A lone cell is a row with no labels, unless it is the only one, and unlike its column.
    top, *below = [cells for cells in rows[count:] if cells] or [[]]
    if filled_width(top) == 1 and len(below) >= 5 and all(filled_width(c) > 1 for c in below):
        title = clean_label(top[0])
        if not (_belongs(title, column_cells(below, 0)) or title.endswith(tuple(".!?。！？"))):
            return count + 1
    return count


def filled_width(cells: Cells) -> int:
    """The number of cells up to the last that holds something."""
    return max((index + 1 for index, cell in enumerate(cells) if as_text(cell).strip()), default=0)


def usual_width(rows: Sequence[Cells]) -> int:
    """The width of a grid with no header. Its last column may be mostly empty."""
    rows = [cells for cells in rows if cells] or [[]]
    widths = list(map(filled_width, rows))
    usual = mode(reversed(widths))
    pairs = list(zip(rows, widths, strict=True))
    last = {cells[usual - 1] for cells, width in pairs if 1 < usual == width}
    # A row that ends as the others do, only later, has a delimiter in its text.
    shifted = (
        n > usual and cells[n - 1] in last and cells[usual - 1] not in last for cells, n in pairs
    )
    widest = max(width for width, is_shifted in zip(widths, shifted, strict=True) if not is_shifted)
    sparse_last = widest == usual + 1 or (usual == 1 and widest > 1)
    return min(mode(map(len, reversed(rows))), usual + sparse_last)


def column_cells(rows: Sequence[Cells], index: int) -> list[str]:
    """What a column of the grid holds, without the blanks."""
    return [cell for row in rows if index < len(row) and (cell := as_text(row[index]).strip())]


def _short(cell: Any) -> bool:
    return len(as_text(cell)) <= 100


def _comes_again(rows: Sequence[Cells], index: int, column: int) -> bool:
    """Whether a cell is also a value of its column.

    Joined exports repeat the whole header, and a name may be merged down into the next row.
    """
    cells = rows[index]
    others = [*rows[:index], *rows[index + 2 :]] if len(rows) >= FEW else rows
    return any(row[column : column + 1] == [cells[column]] and row != cells for row in others)


def _could_head(rows: Sequence[Cells], index: int) -> bool:
    """Whether a row of short cells stands under titles only, and is not numbered like the rest."""
    cells, above, below = rows[index], rows[:index], rows[index + 1 : index + FEW]
    titles = above[title_rows(above) :]
    single = len(titles) == 1 == usual_width(rows)  # a title is as wide as one column
    return (
        (single or all(filled_width(row) < filled_width(cells) for row in titles))
        and all(map(_short, cells))
        and not any(
            _numbered_like(as_text(cell), column_cells(below, column))
            for column, cell in enumerate(cells)
            if not as_text(cell).isdigit()  # label ids may name 0/1 columns
        )
    )


def _numbered_like(top: str, column: list[str]) -> bool:
    """Whether a cell differs from one below only in its digits, as "user_0" and "user_1" do."""
    return bool(DIGITS.search(top)) and DIGITS.sub("0", top) in (DIGITS.sub("0", c) for c in column)


def _stands_out(name: str, cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row of unfamiliar words is a header: it is unlike everything under it."""
    tops = enumerate(map(clean_label, cells))
    columns = [(top, own) for index, top in tops if top and (own := column_cells(below, index))]
    if sum(set(own) == {top} and len(own) < sum(map(bool, below)) for top, own in columns) > 1:
        return True  # a column for each option, which holds it where it was chosen
    if filled_width(cells) < 2 or any(_belongs(top, column) for top, column in columns):
        return False
    # A survey's questions are no names, but the "Timestamp" beside them is.
    named = [(top, own) for top, own in columns if NAME.fullmatch(top)]
    plain = len(named) == len(columns)
    if any(_is_another_kind(top, own) for top, own in named if plain or len(own) >= 5):
        return True
    if not plain:
        return False
    short = [(top, own) for top, own in columns if 2 * len(top) < median(map(len, own))]
    shortest = any(len(top) < min(map(len, own)) for top, own in short)
    novelty = min((_novelty(own) for _, own in columns), default=1) if len(below) >= FEW else 1
    if short and novelty < (0.8 if shortest else 0.25):
        return True
    if short or novelty < 0.01:
        raise InputError(
            f"{name}: the row {cells} could be a header or data. Pass --header or --no-header."
        )
    return False


def _pieces(column: list[str]) -> Counter[str]:
    """The labels that a column would hold; none if it is too wordy for that."""
    wordy = median(map(len, column)) > 20 and median(map(len, map(str.split, column))) > 4
    return Counter(() if wordy else chain.from_iterable(map(PIECES.split, column)))


def _belongs(top: str, column: list[str]) -> bool:
    recurs = top in column or _pieces(column).keys() >= set(PIECES.split(top))
    return recurs or _numbered_like(top, column)


def _names_an_option(top: str, column: list[str]) -> bool:
    """A word over yes and no, or over nothing but itself."""
    return flag(top) is None and not top.isdigit() and (holds_flags(column) or set(column) == {top})


def _is_another_kind(top: str, column: list[str]) -> bool:
    """A word over numbers, dates, ids such as "T-17", or yes and no."""
    shapes = {DIGITS.sub("0", cell) for cell in column}
    ids = len(shapes) == 1 < len(set(column)) and len(column[0].split()) == 1
    figures = all(map(NUMBER.fullmatch, column)) or all(map(DATE.fullmatch, column))
    return ids or figures or (holds_flags(column) and flag(top) is None)


def _novelty(column: list[str]) -> float:
    """The chance that one more row brings a new value: the share of those that came once."""
    pieces = _pieces(column)
    return list(pieces.values()).count(1) / pieces.total() if pieces else 1
