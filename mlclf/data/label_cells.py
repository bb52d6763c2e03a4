"""From cells to label names: joined cells, lists, 0/1 flags and ids."""

import ast
import json
import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from mlclf.data.files import read_lines
from mlclf.data.labels import as_text, check_label_count, clean_label, clean_labels
from mlclf.data.options import ReadOptions
from mlclf.data.table import HEAD
from mlclf.errors import InputError

log = logging.getLogger(__name__)

Labels = tuple[str, ...]

MARKS = (",，", "|｜", ";；", "、", "\n\r\t")  # always separators; each string is one kind
DOUBTFUL_MARKS = " /"  # as often part of a name
SEPARATOR = re.compile(f"[{''.join(MARKS)}]")
SPELLED = {"space": " ", "tab": "\t", "\\t": "\t", "\\n": "\n", "none": ""}
QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
QUOTED_LIST = re.compile(rf"[\[({{]\s*(?:{QUOTED}[\s,，]*)*[\])}}]")
FLAGS = dict.fromkeys(["true", "yes", "y", "x", "是", "√", "✓"], True)
FLAGS |= dict.fromkeys(["", "false", "no", "n", "否", "×"], False)
SPREADSHEET_ERRORS = {"#DIV/0!", "#N/A", "#NAME?", "#REF!", "#VALUE!"}


def flag(value: Any) -> bool | None:
    """A cell as yes or no; None if it is neither."""
    text = clean_label(value).casefold()
    try:
        return {0.0: False, 1.0: True}.get(float(text))
    except ValueError:
        return FLAGS.get(text)


def holds_flags(values: Iterable[Any]) -> bool:
    """Mostly 0/1. A stray value is then an error, rather than the quiet loss of a label."""
    filled = list(islice(filter(str.strip, map(as_text, values)), HEAD))
    return sum(flag(value) is not None for value in filled) > 0.7 * len(filled)


def flagged_labels(columns: Mapping[str, Sequence[Any]]) -> list[Labels]:
    """Each row's labels from 0/1 columns, which are named after them."""
    marks = []
    for column, values in columns.items():
        name = clean_label(column)
        meanings = {value: flag(value) for value in dict.fromkeys(values)}
        for value, meaning in meanings.items():
            if meaning is None:
                row = values.index(value) + 1
                raise InputError(f"row {row} has {value!r} in the 0/1 column {column!r}")
        marks.append([name if meanings[value] else "" for value in values])
    return [tuple(filter(None, row)) for row in zip(*marks, strict=True)]


def listed_labels(
    values: Sequence[Any], options: ReadOptions, spaced: bool = False
) -> tuple[list[Labels], str]:
    """Each row's labels from one column, and the marks that they were split at.

    `spaced` says that the file's format joins labels with spaces.
    """
    cells = [value if type(value) is str else _hashable(value) for value in values]
    try:
        counts = Counter(cells)
    except TypeError:
        inner = next(i for c in cells if isinstance(c, tuple) for i in c if not i.__hash__)
        hint = f": name a key with --label-column COLUMN.KEY. Keys: {', '.join(inner)}"
        raise InputError("the labels are nested" + hint * isinstance(inner, dict)) from None
    contents = {cell: _unbracket(cell) if isinstance(cell, str) else cell for cell in counts}
    joined = Counter[str]()
    for cell, content in contents.items():
        if isinstance(content, str):
            joined[content] += counts[cell]
    separator = options.label_separator
    marks = _marks(joined, spaced) if separator is None else [SPELLED.get(separator, separator)]
    pattern = re.compile("|".join(map(re.escape, filter(None, marks))) or "(?!)")
    pieces = {c: pattern.split(v) if isinstance(v, str) else v for c, v in contents.items()}
    labels = _name(_positions(pieces), options.label_names)
    return [labels[cell] for cell in cells], "".join(marks)


def _hashable(value: Any) -> str | tuple[Any, ...]:
    if isinstance(value, list | tuple):
        return tuple(value)
    if isinstance(value, dict):
        return flagged_labels({name: [mark] for name, mark in value.items()})[0] if value else ()
    if isinstance(value, set | frozenset):
        return tuple(sorted(value, key=str))
    return _hashable(value.tolist()) if hasattr(value, "tolist") else as_text(value)


def _unbracket(cell: str) -> str | list[str]:
    """A list as JSON, Python or NumPy prints it; else the cell, without any brackets around it."""
    cell = cell.strip()
    if cell in SPREADSHEET_ERRORS:
        raise InputError(f"a label is the spreadsheet error {cell}")
    if QUOTED_LIST.fullmatch(cell):
        return [_unquote(item) for item in re.findall(QUOTED, cell)]
    return cell[1:-1] if re.fullmatch(r"\[[^\[\]]*\]", cell) else cell


def _unquote(item: str) -> str:
    try:
        return json.loads(item) if item[0] == '"' else ast.literal_eval(item)
    except (ValueError, SyntaxError):
        return item[1:-1]


def _marks(cells: Counter[str], spaced: bool) -> list[str]:
    """The marks that separate labels in these cells, or an error where that is in doubt."""
    present = set("".join(cells))
    kinds = [set(kind) for kind in MARKS if present.intersection(kind)]
    if len(kinds) > 1:
        for cell in cells:
            if sum(not kind.isdisjoint(cell) for kind in kinds) > 1:
                raise InputError(_doubt(cell, "its labels could be joined by more than one mark"))
    if kinds:
        return sorted(present.intersection("".join(MARKS)))
    names = Counter[str]()
    for cell, count in cells.items():
        names[clean_label(cell)] += count
    if _separates(" ", names, spaced):
        return sorted(filter(str.isspace, present))
    return ["/"] if _separates("/", names, False) else []


def _separates(mark: str, cells: Counter[str], expected: bool) -> bool:
    """A space or a slash separates labels if the pieces also turn up as labels of their own."""
    split = {cell: cell.split(mark) for cell in cells if mark in cell}
    if not split:
        return False
    pieces = Counter(piece for parts in split.values() for piece in parts)
    proofs = sum(all(piece in cells for piece in parts) for parts in split.values())
    if proofs >= 5 or (mark == " " and all(piece.isdigit() for piece in pieces)):
        return True
    alone = [cell for cell, parts in split.items() if any(piece in cells for piece in parts)]
    # Fixed names come again and again; free combinations mostly come once.
    fixed = sum(cells[cell] for cell in split) >= 3 * len(split)
    if expected and (alone or not fixed):
        return True
    if alone or (not fixed and max(pieces.values()) > 1):
        raise InputError(_doubt((alone or list(split))[0], "it could be one label or several"))
    log.info(
        f"Labels such as {next(iter(split))!r} are kept whole. "
        f"If they are several, pass --label-separator {mark!r}."
    )
    return False


def _doubt(cell: str, cause: str) -> str:
    return (
        f"the label cell {cell[:80]!r} is in doubt, as {cause}. Say what joins labels with "
        "--label-separator: a character, 'space', or 'none' for one label per cell"
    )


def _positions(pieces: Mapping[Any, Sequence[Any]]) -> dict[Any, Labels]:
    """Clean labels for each cell. Equally long lists of 0 and 1 mark label ids by position."""
    lengths = {len(items) for items in pieces.values() if any(map(clean_label, items))}
    vectors = len(lengths) == 1 and lengths != {1}
    if vectors and all(
        clean_label(i) in ("0", "1", "0.0", "1.0") for v in pieces.values() for i in v
    ):
        pieces = {c: [n for n, item in enumerate(v) if flag(item)] for c, v in pieces.items()}
    return {cell: clean_labels(items) for cell, items in pieces.items()}


def _name(labels: dict[Any, Labels], names_file: Path | str | None) -> dict[Any, Labels]:
    """Replace ids with the names in the names file."""
    used: set[str] = set().union(*labels.values())
    check_label_count(len(used))
    if names_file is None:
        return labels
    names = read_label_names(names_file)
    names = {name: name for name in names.values()} | names
    if missing := sorted(label for label in used if label.removesuffix(".0") not in names):
        raise InputError(
            f"the label {missing[0]!r} is not in {names_file}, "
            "whose lines are counted from 0 unless each gives its own id"
        )
    return {
        cell: clean_labels(names[label.removesuffix(".0")] for label in ids)
        for cell, ids in labels.items()
    }


def read_label_names(path: Path | str) -> dict[str, str]:
    """Names by id, from one name a line, an id and a name a line, or a JSON list or object."""
    lines = read_lines(path)
    entries: Any = lines
    if Path(path).suffix.lower() == ".json":
        try:
            entries = json.loads("".join(lines))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON: {error}") from error
        if not isinstance(entries, dict | list):
            raise InputError(f"{path} must hold a list or an object")
    else:
        for pattern in r"(?P<id>\d+)[\s,:]+(?P<name>.+)", r"(?P<name>.+?)[\t,:]\s*(?P<id>\d+)":
            if all(matches := [re.fullmatch(pattern, line) for line in lines]):
                entries = {match["id"]: match["name"] for match in matches if match}
    pairs = list(entries.items() if isinstance(entries, dict) else enumerate(entries))
    if isinstance(entries, dict) and all(isinstance(value, int) for value in entries.values()):
        pairs = [(number, name) for name, number in pairs]
    return {str(number): clean_label(name) for number, name in pairs}
