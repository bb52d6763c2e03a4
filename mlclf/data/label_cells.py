"""From cells to label names: joined cells, lists, 0/1 vectors and objects."""

import ast
import csv
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain
from statistics import mode
from typing import Any

from mlclf.data.dataset import Labels
from mlclf.data.flags import FILLERS, NOT_JUDGED, Judgements, flag, holds_flags, spelling
from mlclf.data.label_ids import name_ids
from mlclf.data.labels import as_text, check_label_count, clean_label, printable
from mlclf.data.nested import structure
from mlclf.data.options import ReadOptions
from mlclf.data.separators import MARKS, SEPARATOR, SPELLED, find_separators, splitter
from mlclf.errors import InputError

__all__ = ["MARKS", "SEPARATOR", "Labels", "flag", "holds_flags", "joined_columns"]

QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
QUOTED_LIST = re.compile(rf"c?[\[({{]\s*(?:{QUOTED}[\s,，]*)*[\])}}]")
NESTED = re.compile(rf"\[\s*[\[({{]|\{{\s*{QUOTED}\s*:")
BRACKETED = re.compile(r"\[[^\[\]]*\]|\([^()]*,[^()]*\)")
TAGS = re.compile(r"(?:[<【\[][^<>【】\[\],]+[>】\]]\s*)+")  # as in <a><b>
BETWEEN_TAGS = re.compile(r"[>】\]]\s*[<【\[]")
NUMPY_TEXT = re.compile(rf"np\.str_\(({QUOTED})\)")
VECTOR_ITEM = re.compile(r"[01](\.0*)?|true|false|t|f|nan|none|null|\?|")
PENDING = {"?", "？", "unlabelled", "unlabeled", "待标注", "未标注", "待標註", "未標註"}
SPREADSHEET_ERRORS = {"#DIV/0!", "#N/A", "#NAME?", "#REF!", "#VALUE!"}


class Verdicts(tuple[tuple[str, Any], ...]):
    """The pairs of a cell such as {"a": 1, "b": 0}."""


def joined_columns(
    columns: list[list[Any]], options: ReadOptions, expected: str | None, spaced: bool
) -> tuple[Judgements, list[str]]:
    """The judgements in columns of label names, and the marks that their cells were split at.

    For `expected` and `spaced`, see `find_separators`.
    """
    if len(columns) == 1:
        return _listed_labels(columns[0], options, expected, spaced)
    rows = len(columns[0])
    cells = list(chain(*columns))
    # Few rows need every column, so some column shows what the unused ones are filled with.
    usual = {mode(map(as_text, column)) for column in columns}
    if fillers := [cell for cell in usual if cell and spelling(cell) in {*FILLERS, "nan", "none"}]:
        cells = ["" if cell in fillers else cell for cell in cells]
    found, marks = _listed_labels(cells, options, expected, spaced)

    def across(cells: list[Labels]) -> list[Labels]:
        return [tuple(dict.fromkeys(chain(*cells[row::rows]))) for row in range(rows)]

    labels, blanks = across(found.labels), Counter(cell % rows for cell in found.blank)
    return Judgements(
        labels,
        found.unjudged and across(found.unjudged),
        [row for row, count in blanks.items() if count == len(columns)],
        sorted({cell % rows for cell in found.pending if not labels[cell % rows]}),
    ), marks


def _listed_labels(
    values: Sequence[Any], options: ReadOptions, expected: str | None, spaced: bool
) -> tuple[Judgements, list[str]]:
    """Each distinct cell is worked out once."""
    cells = [value if type(value) is str else _hashable(value) for value in values]
    try:
        counts = Counter(cells)
    except TypeError:
        raise _nested(next(i for c in cells for i in c if not i.__hash__)) from None
    written = [cell for cell in counts if isinstance(cell, str)]
    tagged = any(map(TAGS.fullmatch, filter(BETWEEN_TAGS.search, written)))
    contents = {c: _unbracket(c, tagged) if isinstance(c, str) else c for c in counts}
    joined = Counter[str]()
    for cell, content in contents.items():
        if isinstance(content, str):
            joined[content] += counts[cell]
    if (given := options.label_separator) is None:
        marks = find_separators(joined, expected and SPELLED.get(expected, expected), spaced)
        cut = splitter(marks).split
    else:
        marks = list(filter(None, [SPELLED.get(given, given)]))
        cut = re.compile("|".join(map(re.escape, marks)) or "(?!)").split
    blank = {cell for cell in written if not cell.strip()}
    pending = {cell for cell in written if cell.strip().lower() in PENDING}
    items = {
        cell: () if cell in pending else cut(content) if isinstance(content, str) else content
        for cell, content in contents.items()
    }
    labels, unjudged, asked = _judge(_vectors(items, counts, cells))
    check_label_count(len(set().union(*labels.values())))
    if options.label_names is not None:
        labels, unjudged = (name_ids(names, options.label_names) for names in (labels, unjudged))
        asked = None  # a file of ids has a place for every label

    def rows_with(some: set[Any]) -> list[int]:
        return [row for row, cell in enumerate(cells) if cell in some] if some else []

    by_row = [unjudged.get(cell, ()) for cell in cells] if any(unjudged.values()) else None
    found = Judgements(
        [labels[cell] for cell in cells], by_row, rows_with(blank), rows_with(pending), asked
    )
    return found, marks


def _hashable(value: Any) -> str | tuple[Any, ...]:
    if isinstance(value, list | tuple):
        return tuple(value)
    if isinstance(value, dict):
        if any(isinstance(mark, list | dict) for mark in value.values()):
            raise _nested(value)
        return Verdicts((name, as_text(mark)) for name, mark in value.items())
    if isinstance(value, set | frozenset):
        return tuple(sorted(value, key=str))
    return as_text(value)


def _nested(item: Any) -> InputError:
    keys = list(map(str, item)) if isinstance(item, dict) else []
    if any(key.startswith("start") for key in keys) or list(map(type, item)) == [int, int, str]:
        return InputError(
            f"the labels mark spans of a text, such as {item!r:.60}. "
            "Export a text classification project, whose labels belong to whole texts"
        )
    hint = f": name a key with --label-column COLUMN.KEY. Keys: {printable(', '.join(keys))}"
    return InputError("the labels are nested" + hint * bool(keys))


def _unbracket(cell: str, tagged: bool) -> str | Sequence[Any]:
    """A list as JSON, Python, NumPy, R or PostgreSQL prints it; else the cell, without brackets."""
    cell = cell.strip()
    if cell in SPREADSHEET_ERRORS:
        raise InputError(f"a label is the spreadsheet error {cell}")
    if tagged and TAGS.fullmatch(cell):
        return BETWEEN_TAGS.split(cell[1:-1])
    if not cell.endswith(("]", ")", "}")):
        return cell
    cell = NUMPY_TEXT.sub(r"\1", cell)
    if QUOTED_LIST.fullmatch(cell) or cell in ("set()", "character(0)"):
        return [_unquote(item) for item in re.findall(QUOTED, cell)]
    if NESTED.match(cell) and isinstance(value := structure(cell), list | dict):
        if isinstance(value, list):
            raise _nested(value[0])
        return _hashable(value)
    if re.fullmatch(r"\{[^{}\r\n]*\}", cell):
        items = next(csv.reader([cell[1:-1]], escapechar="\\", skipinitialspace=True))
        return [item for item in items if item != "NULL"]
    return cell[1:-1].strip() if BRACKETED.fullmatch(cell) else cell


def _unquote(item: str) -> str:
    try:
        return json.loads(item) if item[0] == '"' else ast.literal_eval(item)
    except (ValueError, SyntaxError):
        return item[1:-1]


def _vectors(
    items: dict[Any, Sequence[Any]], counts: Counter[Any], cells: list[Any]
) -> Mapping[Any, Sequence[Any]]:
    """Equally long lists of 0 and 1 mark label ids by position. Other lists are left alone."""
    is_item = cache(lambda item: bool(VECTOR_ITEM.fullmatch(spelling(item))))
    filled = {c: v for c, v in items.items() if v and v != [""] and not isinstance(v, Verdicts)}
    lengths, repeats = Counter[int](), False
    for cell, vector in filled.items():
        if len(vector) > 1 and all(map(is_item, vector)) and "" not in vector[-1:]:
            lengths[len(vector)] += counts[cell]
            repeats |= len(set(vector)) < len(vector)  # which a list of ids would not have
    length, rows = max(lengths.items(), key=lambda pair: pair[::-1], default=(0, 0))
    if not rows or rows < (0.5 if repeats else 0.9) * sum(counts[cell] for cell in filled):
        return items
    for cell, vector in filled.items():
        if len(vector) != length or not all(map(is_item, vector)):
            raise InputError(
                f"row {cells.index(cell) + 1} has {cell!r:.80} "
                f"where the others have {length} values of 0 or 1"
            )
    return items | {
        cell: Verdicts((str(n), _vector_mark(item)) for n, item in enumerate(vector))
        for cell, vector in filled.items()
    }


def _vector_mark(item: Any) -> Any:
    return "?" if spelling(item) in ("", "none", "null") else item


def _judge(
    items: Mapping[Any, Sequence[Any]],
) -> tuple[dict[Any, Labels], dict[Any, Labels], Labels | None]:
    """Each cell's labels, those that it leaves unjudged, and any that all cells are about.

    Where objects say no to some labels, one that an object leaves out was not asked about.
    """
    clean, meaning, word = cache(clean_label), cache(flag), cache(spelling)
    labels: dict[Any, Labels] = {}
    said: dict[Any, dict[str, bool | None]] = {}
    for cell, content in items.items():
        if not isinstance(content, Verdicts):
            labels[cell] = tuple(dict.fromkeys(filter(None, map(clean, content))))
            continue
        for name, mark in content:
            if meaning(mark) is None and word(mark) not in NOT_JUDGED:
                raise InputError(f"the label {name!r} has {mark!r} where 0 or 1 was expected")
        said[cell] = {clean(name): meaning(mark) for name, mark in content if word(mark)}
        labels[cell] = tuple(name for name, yes in said[cell].items() if yes)
    known = dict.fromkeys(name for verdicts in said.values() for name in verdicts)
    left_out = None if any(False in verdicts.values() for verdicts in said.values()) else False
    unjudged = {
        cell: tuple(name for name in known if verdicts.get(name, left_out) is None)
        for cell, verdicts in said.items()
    }
    listed = any(labels[cell] for cell in labels.keys() - said.keys())
    return labels, unjudged, tuple(known) if left_out is None and not listed else None
