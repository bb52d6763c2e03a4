"""The terms that a model knows."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from mlclf.kernels import hashing, tokens
from mlclf.kernels.compiler import is_interpreting
from mlclf.text.corpus import Corpus

UNKNOWN = 0
_SINGLE_TOKENS = "words", "chars"
_ALIKE = 2  # terms kept of those that exactly the same texts hold
COMMON = 5  # texts; a token that so many hold is kept whatever stands beside it


class Packed(NamedTuple):
    """Texts as ids, end to end."""

    ids: np.ndarray
    offsets: np.ndarray


class Vocabulary:
    """The known terms of one view, commonest first. Their ids start at 1; 0 is every other term.

    It holds hashes and no text: of 32 bits, or of 64 in a model from format 1.
    """

    def __init__(self, view: str, keys: np.ndarray) -> None:
        self.view = view
        self.keys = keys

    @classmethod
    def learn(cls, corpus: Corpus, view: str, min_count: int) -> Self:
        keys, offsets, _, _ = corpus.terms(view)
        return cls(view, safe_keys(keys, offsets, min_count, view in _SINGLE_TOKENS))

    def __len__(self) -> int:
        return len(self.keys)

    def only(self, kept: np.ndarray) -> Self:
        return type(self)(self.view, self.keys[kept])

    def extended(self, keys: np.ndarray) -> Self:
        """Its own terms under the same ids, then those of the given ones that it lacks."""
        new = keys[self.look_up(keys) == UNKNOWN].astype(self.keys.dtype)
        firsts = np.sort(np.unique(new, return_index=True)[1])
        return type(self)(self.view, np.concatenate([self.keys, new[firsts]]))

    def look_up(self, keys: np.ndarray) -> np.ndarray:
        return hashing.look_up(self._table_for(keys), keys)

    def encode(self, corpus: Corpus) -> Packed:
        ids, lengths = [], [np.zeros(1, np.int64)]
        for part in corpus.parts():
            terms = part.terms(self.view)
            ids.append(self.look_up(terms.keys))
            lengths.append(terms.offsets[1:] - terms.offsets[:-1])
        return Packed(np.concatenate(ids), np.concatenate(lengths).cumsum())

    def knows(self, corpus: Corpus) -> np.ndarray:
        """For each text, whether it has a known term that is more than punctuation."""
        keys, offsets, starts, _ = corpus.terms(self.view)
        return tokens.any_known(self._table_for(keys), corpus.codes, keys, offsets, starts)

    def count(self, corpus: Corpus) -> sparse.csr_array:
        """How often each text holds each term: [texts, terms]."""
        arrays = tokens.count_ids(*self.encode(corpus), len(self))
        return sparse.csr_array(arrays, shape=(len(corpus), len(self)))

    def holders(self, corpus: Corpus) -> np.ndarray:
        """How many of the texts hold each term."""
        return np.bincount(self.count(corpus).indices, minlength=len(self))

    def spell(self, corpus: Corpus) -> list[str]:
        """The terms as text, found again in the corpus that they were learnt from."""
        ids = self.look_up(corpus.terms(self.view).keys)
        position = np.zeros(len(self) + 1, np.int64)
        position[ids] = np.arange(len(ids))
        return corpus.spell(self.view, position[1:])

    def _table_for(self, keys: np.ndarray) -> np.ndarray:
        """A hash table of at least those of its terms that are among the keys."""
        if not is_interpreting():
            return self._table
        # Plain Python would take seconds over the whole table.
        asked = np.unique(keys.astype(self.keys.dtype))
        rows = np.flatnonzero(
            asked.searchsorted(self.keys, "right") > asked.searchsorted(self.keys)
        )
        table = hashing.build_table(self.keys[rows], len(rows))
        table[:, 1] = np.append(UNKNOWN, rows + 1)[table[:, 1]]
        return table

    @cached_property
    def _table(self) -> np.ndarray:
        return hashing.build_table(self.keys, len(self.keys))


def safe_keys(keys: np.ndarray, offsets: np.ndarray, min_count: int, single: bool) -> np.ndarray:
    """The terms that at least `min_count` texts hold, less those that spell out a passage.

    Anyone with the model can look up a guess, and chain the n-grams found into a sentence.
    The n-grams peculiar to a repeated passage are all held by the same texts, and so tell a
    learner the same thing: two of them are kept. A `min_count` of 1 asks for every term.
    `single` says that the terms are single tokens.
    """
    keys, counts, holders = hashing.count_texts(keys, offsets)
    rows = np.flatnonzero(counts >= min_count)
    # Ties go by key, since the order of first appearance is that of the words in a text.
    rows = rows[np.lexsort((keys[rows], -counts[rows]))]
    if min_count == 1:
        return keys[rows]
    common = (counts[rows] >= COMMON) & single
    return keys[rows[common | _among_first(holders[rows], _ALIKE)]]


def _among_first(values: np.ndarray, count: int) -> np.ndarray:
    """True at the first `count` occurrences of each value."""
    order = np.argsort(values, kind="stable")
    first = np.ones(len(values), bool)
    first[order[count:]] = values[order[count:]] != values[order[:-count]]
    return first
