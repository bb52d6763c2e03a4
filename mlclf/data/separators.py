"""Which marks join the labels in a column's cells, and which are part of a name."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain

from mlclf.data.dataset import Labels
from mlclf.data.labels import clean_label
from mlclf.data.table import FEW
from mlclf.errors import InputError

log = logging.getLogger(__name__)

MARKS = (",，", "|｜┋", ";；", "、", "\n\r\t")  # usually separators; each string is one kind
DOUBTFUL_MARKS = "# /+"  # as often part of a name
SEPARATOR = re.compile(f"[{''.join(MARKS)}]")
SPELLED = {"space": " ", "tab": "\t", "\\t": "\t", "\\n": "\n", "none": ""}

# doccano joins labels with one #. PaddleNLP's a##b is a path, and C# is a name.
PATTERNS = {kind[0]: f"[{kind}]" for kind in MARKS} | {
    ",": ",",
    "，": "，",  # apart from the plain comma, since it may be in names that the other joins
    " ": r"\s",
    "+": r"(?<=\w)\+(?=\w)",
    "#": r"(?<=[^\s#])#(?=[^\s#,|;])",
}
PUNCTUATION = re.compile("[、，]|[,;] ")  # marks as they are written inside a name
IDS = re.compile(r"(?:[\d. #]|True|False|nan)+")

Cells = Counter[str]  # each distinct cell, and the number of rows that have it


def splitter(marks: Iterable[str]) -> re.Pattern[str]:
    """The pattern that cuts at these marks."""
    return re.compile("|".join(PATTERNS.get(m, re.escape(m)) for m in marks if m) or "(?!)")


def find_separators(cells: Cells, expected: str | None = None, spaced: bool = False) -> list[str]:
    """The marks that separate labels in these cells, or an error where that is in doubt.

    `expected` is the mark of an earlier file or of the tool that wrote this one, and settles any
    doubt. `spaced` says that the file's format joins labels with spaces.
    """
    if expected == "":
        return []
    content = "\0".join(cells)
    present = [mark for mark in PATTERNS if mark not in " +" and splitter(mark).search(content)]
    used = [expected] if expected and splitter([expected]).search(content) else []
    if "#" in present and not _Evidence("#", cells).has_free_pieces:
        present.remove("#")
    others = [mark for mark in present if mark not in used]
    settled = expected is not None
    marks = used + [m for m in others if not _inside_names(m, cells, used + others, settled)]
    if present and not settled:
        _check_unambiguous(marks, present, cells)
    if marks or present:
        return marks + [m for m in " /+" if marks and _typed_instead(m, cells, marks, settled)]
    doubtful = (mark for mark in DOUBTFUL_MARKS if splitter(mark).search(content))
    return next(([m] for m in doubtful if _separates(m, cells, spaced and m == " ", settled)), [])


def _check_unambiguous(marks: list[str], present: list[str], cells: Cells) -> None:
    if not marks:
        raise _doubt(next(filter(splitter(present).search, cells)), "its pieces never stand alone")
    if len(marks) > 1:
        kinds = {",，" if mark in ",，" else mark for mark in marks}
        patterns = list(map(splitter, kinds))
        for cell in cells:
            if sum(bool(pattern.search(cell)) for pattern in patterns) > 1:
                raise _doubt(cell, "its labels could be joined by more than one mark")
    # One name may hold the very mark that joins the others.
    cut = splitter(marks).split
    for name, count in cells.most_common(100):
        pieces = [piece for piece in map(str.strip, cut(name)) if piece]
        if count < 3 or len(pieces) < 2 or not PUNCTUATION.search(name):
            continue
        rest = (cell.replace(name, "") for cell in cells if any(piece in cell for piece in pieces))
        if not any(piece.strip() in pieces for cell in rest for piece in cut(cell)):
            cause = "its pieces never stand alone (if it is one name, join labels with '|')"
            raise _doubt(name, cause)


def remembered_separator(marks: list[str], labels: Iterable[Labels]) -> str | None:
    """What tells a later file of the same labels where to split, and where not to."""
    if marks:
        return marks[0]
    whole = re.compile(f"[{''.join(MARKS)}{DOUBTFUL_MARKS}]")
    return "|" if any(map(whole.search, set().union(*set(labels)))) else None


class _Evidence:
    """What the pieces on either side of a mark do in the other cells."""

    def __init__(self, mark: str, cells: Cells, others: Sequence[str] = ()) -> None:
        self.pattern, self.names = splitter([mark]), cells
        if others:
            self.names, cut = Cells(), splitter(others).split
            for cell, count in cells.items():
                for name in cut(cell):
                    self.names[name.strip()] += count
        self.joined = list(filter(self.pattern.search, self.names))
        # Fixed names come again and again; free combinations mostly come once.
        self.fixed = self.rows(self.joined) >= 3 * len(self.joined)

    @cached_property
    def pieces(self) -> dict[str, set[str]]:
        return {name: set(map(str.strip, self.pattern.split(name))) - {""} for name in self.joined}

    def rows(self, names: Iterable[str]) -> int:
        return sum(self.names[name] for name in names)

    def most(self, names: Iterable[str]) -> bool:
        return 2 * self.rows(names) >= self.rows(self.joined)

    @property
    def all_alone(self) -> list[str]:
        return [name for name, pieces in self.pieces.items() if self.names.keys() >= pieces]

    @property
    def some_alone(self) -> list[str]:
        return [n for n, pieces in self.pieces.items() if any(p in self.names for p in pieces)]

    @cached_property
    def places(self) -> Counter[str]:
        return Counter(chain(self.names, *self.pieces.values()))

    @property
    def recombined(self) -> list[str]:
        return [n for n, pieces in self.pieces.items() if any(self.places[p] > 1 for p in pieces)]

    @property
    def has_free_pieces(self) -> bool:
        """A piece stands alone, or several cells are made only of pieces that others have too."""
        made = (all(self.places[p] > 1 for p in pieces) for pieces in self.pieces.values())
        return bool(self.some_alone) or sum(made) >= 5


def _inside_names(mark: str, cells: Cells, present: list[str], settled: bool) -> bool:
    """Whether a usual separator is punctuation here, as in "Patio, Lawn & Garden"."""
    others = [other for other in present if other != mark]
    own = splitter(mark).search
    written = any(own(found) for cell in cells for found in PUNCTUATION.findall(cell))
    if mark in "|\n#" or not (written or (settled and others)):
        return False
    evidence = _Evidence(mark, cells, others)
    if settled and (others or evidence.fixed or len(evidence.joined) < 5):
        return not evidence.most(evidence.all_alone)
    telling = evidence.fixed or (bool(others) and cells.total() >= FEW)
    return telling and not evidence.most(evidence.recombined)


def _typed_instead(mark: str, cells: Cells, marks: list[str], settled: bool) -> bool:
    """Whether some rows join labels with a doubtful mark, where the others use a usual one."""
    if mark in marks:
        return False
    evidence = _Evidence(mark, cells, marks)
    joins = evidence.all_alone
    if len(joins) < 3 or not evidence.most(joins):
        return False
    if len(joins) < len(evidence.joined) and not settled:
        raise _doubt(joins[0], "it could be one label or several")
    return len(joins) == len(evidence.joined)


def _separates(mark: str, cells: Cells, spaced: bool, settled: bool) -> bool:
    """A doubtful mark separates labels if the pieces also turn up as labels of their own."""
    clean = Cells()
    for cell, count in cells.items():
        clean[clean_label(cell)] += count
    evidence = _Evidence(mark, clean)
    if not evidence.joined:
        return False
    if len(evidence.all_alone) >= 5 or (mark in " #" and all(map(IDS.fullmatch, evidence.joined))):
        return True
    alone = evidence.some_alone
    if spaced and (alone or not evidence.fixed):
        return True
    if settled:
        return False
    suspects = alone or ([] if evidence.fixed else evidence.recombined)
    if mark == "#":  # seldom inside a name, unless a number follows
        suspects += [name for name in evidence.joined if re.search(r"#\D", name)]
    if suspects:
        raise _doubt(suspects[0], "it could be one label or several")
    log.info(
        f"Labels such as {evidence.joined[0]!r} are kept whole. "
        f"If they are several, pass --label-separator {mark!r}."
    )
    return False


def _doubt(cell: str, cause: str) -> InputError:
    return InputError(
        f"the label cell {cell[:80]!r} is in doubt, as {cause}. Say what joins labels with "
        "--label-separator: a character, 'space', or 'none' for one label per cell"
    )
