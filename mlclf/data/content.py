"""What a column's cells look like, whatever it is called: texts, names, ids or numbers."""

import re
from functools import cached_property
from statistics import median

from mlclf.data.flags import holds_flags
from mlclf.data.labels import as_text
from mlclf.data.separators import SEPARATOR
from mlclf.data.table import FEW, Table, column_values

LETTER = re.compile(r"[^\W\d_]")
WORD = re.compile(r"[\u3400-\u9fff]{1,2}|[^\W\d]+")
SENTENCE = re.compile(r"[.!?]$|[。！？了吗呢]|\b(?:the|is|are|was|has|have|my|i|it)\s", re.I)
DATE = re.compile(r"\d+[-/]\d+[-/]\d.*")
MEASURE = re.compile(rf"[-+]?\d*\.\d+(e-?\d+)?|{DATE.pattern}")  # a score or a date


class Content:
    """A column, judged by the table's sample of rows."""

    def __init__(self, table: Table, column: str) -> None:
        self.values = column_values(table.head, column)
        self.nested = any(isinstance(value, list | dict) for value in self.values)
        self.cells = [as_text(value).strip() for value in self.values]
        self.filled = list(filter(None, self.cells))

    def _mostly(self, pattern: re.Pattern[str]) -> bool:
        return 2 * sum(bool(pattern.search(cell)) for cell in self.filled) > len(self.filled)

    @cached_property
    def wording(self) -> int:
        """How much it says that is new. Labels repeat, and numbers say nothing."""
        if self.nested or holds_flags(self.filled):
            return 0
        pieces = {piece for cell in set(self.filled) for piece in SEPARATOR.split(cell)}
        return sum(len(piece.encode()) for piece in pieces if LETTER.search(piece))

    @property
    def is_ids(self) -> bool:
        code = r"[\w:./@?=&%#-]+" if len(self.cells) >= FEW else r"[\w:./-]*\d[\w:./-]*"
        distinct = len(set(self.cells)) == len(self.cells)
        return distinct and all(re.fullmatch(code, cell, re.A) for cell in self.cells)

    @property
    def is_dates(self) -> bool:
        return bool(self.filled) and all(map(DATE.fullmatch, self.filled))

    @property
    def has_words(self) -> bool:
        """It is not just flags, numbers, dates or ids."""
        if self.nested or holds_flags(self.filled) or not self._mostly(LETTER):
            return False
        return len(self.cells) < FEW or not self.is_ids

    @property
    def is_prose(self) -> bool:
        """Most rows have several words."""
        words = (len(WORD.findall(cell[:100])) for cell in self.cells)
        return self.has_words and median(words) >= 3

    @property
    def could_be_text(self) -> bool:
        """It has words in most rows, and more to say than a few short values."""
        if not self.has_words or 2 * len(self.filled) < len(self.cells):
            return False
        return (
            len(self.cells) < FEW or 4 * len(set(self.filled)) > len(self.filled) or self.is_prose
        )

    @property
    def could_be_labels(self) -> bool:
        """It is not a new id in every row, or a new sentence, score or date in every other."""
        if self.nested or len(self.filled) < FEW or 2 * len(set(self.filled)) <= len(self.filled):
            return True
        pieces = [piece for cell in self.filled for piece in SEPARATOR.split(cell)]
        if 4 * len(set(pieces)) <= len(pieces):
            return True
        if len(set(pieces)) == len(pieces) == len(self.filled):
            return False
        return not (self._mostly(SENTENCE) or all(map(MEASURE.fullmatch, self.filled)))

    @property
    def is_names(self) -> bool:
        """Short values that come again, as far as the number of rows can show it."""
        words = [
            word
            for cell in self.filled
            for word in re.sub("#", " ", SEPARATOR.sub(" ", cell)).split()
        ]
        if not words or len(words) > 10 * len(self.cells) or not self.could_be_labels:
            return False
        recurs = len(self.filled) < FEW or len(set(words)) < 0.9 * len(words)
        return recurs and not any(re.search("[。！？]", cell) for cell in self.filled)
