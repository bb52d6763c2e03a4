"""A feature column as a few terms of a linear model: a cell's value, and a number's bins."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np
from scipy import sparse

from mlclf.data.labels import clean_label
from mlclf.data.read import DECIMAL_COMMA
from mlclf.data.row_text import columns_of

_NUMBER = re.compile(r"[$€£¥￥]? ?([-+]?(?:\d{1,40}(?:\.\d*)?|\.\d+)(?:e[-+]?\d\d?)?) ?[%元€]?")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_NUMERIC = 0.9  # share of a column's filled cells
_MOST_BINS, _ROWS_A_BIN = 64, 8
_MOST_VALUES = 50_000
_USUAL = 0.01  # rarer terms are left out of the mean row, which keeps it sparse
ARRAYS = "edges", "keys", "usual"


@dataclass(frozen=True)
class Column:
    """A number falls in one bin of each width, so near numbers share the wide ones.

    It has its own value's term too, since a number may be a product's id. A cell with no known
    term counts as the mean of the training rows, and so speaks for no label.
    """

    name: str
    edges: np.ndarray  # between the narrowest bins; none for a category
    keys: np.ndarray  # 32 bits of each known value's hash
    usual: np.ndarray  # the mean training row, over the first terms

    @classmethod
    def learn(cls, name: str, texts: Sequence[str], min_count: int) -> Self:
        cells = [columns_of(text).get(name, "") for text in texts]
        bare = cls(name, _edges(cells), np.empty(0, np.uint32), np.empty(0, np.float32))
        column = bare.extended(texts, min_count)
        usual = column.encode(texts).mean(axis=0).astype(np.float32)
        return replace(column, usual=usual * (usual > _USUAL))

    def __len__(self) -> int:
        return self._starts[-1] + len(self.keys)

    def extended(self, texts: Sequence[str], min_count: int) -> Self:
        """Its own terms in their places, then the new values that enough of these rows hold."""
        cells, rows = _distinct(self.name, texts)
        keys = np.array([self._key(cell or "") for cell in cells], np.uint32)
        keys, counts = np.unique(keys[rows], return_counts=True)
        new = (counts >= min_count) & ~np.isin(keys, self.keys)
        keys = keys[new][np.argsort(-counts[new], kind="stable")]
        return replace(self, keys=np.concatenate([self.keys, keys])[:_MOST_VALUES])

    def encode(self, texts: Sequence[str]) -> sparse.csr_array:
        """[texts, terms]"""
        cells, rows = _distinct(self.name, texts)
        usual = {term: self.usual[term] for term in np.flatnonzero(self.usual)}
        encoded = [usual if cell is None else self._terms(cell) or usual for cell in cells]
        values = np.array([value for own in encoded for value in own.values()], np.float32)
        terms = np.array([term for own in encoded for term in own], np.int32)
        offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
        return sparse.csr_array((values, terms, offsets), (len(cells), len(self)))[rows]

    def _terms(self, cell: str) -> dict[int, float]:
        terms, (*starts, first_value) = {}, self._starts
        if starts and (number := _number(cell)) is not None:
            place = int(self.edges.searchsorted(float(number)))
            terms = {start + (place >> n): len(starts) ** -0.5 for n, start in enumerate(starts)}
        if (place := self._places.get(self._key(cell), -1)) >= 0:
            terms[first_value + place] = 1.0
        return terms

    def _key(self, cell: str) -> int:
        """The same for "Web" and "web", and for "7", "007" and "7.0", as a spreadsheet mixes."""
        number = _number(cell)
        value = clean_label(cell).casefold() if number is None else number.as_integer_ratio()
        return int.from_bytes(hashlib.blake2b(ascii((self.name, value)).encode()).digest()[:4])

    @cached_property
    def _starts(self) -> list[int]:
        """The first term of the bins of each width, which doubles, and then of the values."""
        last = len(self.edges)
        return list(accumulate(((last >> n) + 1 for n in range(last.bit_length())), initial=0))

    @cached_property
    def _places(self) -> dict[int, int]:
        return {key: place for place, key in enumerate(self.keys.tolist())}


def _distinct(name: str, texts: Sequence[str]) -> tuple[list[str | None], np.ndarray]:
    """The distinct cells, and each text's among them. None is for a text with no such column."""
    places: dict[str | None, int] = {}
    rows = [places.setdefault(columns_of(text).get(name), len(places)) for text in texts]
    return list(places), np.array(rows, np.int64)


def _number(cell: str) -> Decimal | None:
    plain = _THOUSANDS.sub("", DECIMAL_COMMA.sub(".", clean_label(cell[:100]).lower()))
    return Decimal(found[1]) if (found := _NUMBER.fullmatch(plain)) else None


def _edges(cells: list[str]) -> np.ndarray:
    """For bins of equal counts. They lie between the numbers, so that none is stored."""
    read = {cell: _number(cell) for cell in set(cells) if cell}
    filled = [read[cell] for cell in cells if cell]
    numbers = np.array([number for number in filled if number is not None], float)
    distinct = np.unique(numbers)
    if len(numbers) < _NUMERIC * len(filled) or len(distinct) < 3:
        return np.empty(0)
    bins = np.clip(len(numbers) // _ROWS_A_BIN, 2, _MOST_BINS)
    quantiles = np.quantile(numbers, np.arange(1, bins) / bins, method="lower")
    below = np.unique(distinct.searchsorted(quantiles).clip(max=len(distinct) - 2))
    return (distinct[below] + distinct[below + 1]) / 2
