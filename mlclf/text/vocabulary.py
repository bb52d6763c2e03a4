"""The terms that a model knows."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from mlclf.kernels import hashing, tokens
from mlclf.text.corpus import Corpus

UNKNOWN = 0


class Packed(NamedTuple):
    """Texts as ids, end to end."""

    ids: np.ndarray
    offsets: np.ndarray


class Vocabulary:
    """The known terms of one view, commonest first. Their ids start at 1; 0 is every other term.

    It holds hashes and no text, so a saved model spells out nothing that it was trained on.
    """

    def __init__(self, view: str, keys: np.ndarray) -> None:
        self.view = view
        self.keys = keys
        self._table = hashing.build_table(keys, len(keys))

    @classmethod
    def learn(cls, corpus: Corpus, view: str, min_count: int) -> Self:
        """The terms that at least `min_count` texts hold."""
        terms = corpus.terms(view)
        keys, counts = hashing.count_texts(terms.keys, terms.offsets)
        kept = np.flatnonzero(counts >= min_count)
        return cls(view, keys[kept[np.argsort(-counts[kept], kind="stable")]])

    def __len__(self) -> int:
        return len(self.keys)

    def only(self, kept: np.ndarray) -> Self:
        return type(self)(self.view, self.keys[kept])

    def look_up(self, keys: np.ndarray) -> np.ndarray:
        return hashing.look_up(self._table, keys)

    def encode(self, corpus: Corpus) -> Packed:
        ids, lengths = [], [np.zeros(1, np.int64)]
        for part in corpus.parts():
            terms = part.terms(self.view)
            ids.append(self.look_up(terms.keys))
            lengths.append(terms.offsets[1:] - terms.offsets[:-1])
        return Packed(np.concatenate(ids), np.concatenate(lengths).cumsum())

    def knows(self, corpus: Corpus) -> np.ndarray:
        """For each text, whether it has a known term that is more than punctuation."""
        return tokens.any_known(self._table, corpus.codes, *corpus.terms(self.view)[:3])

    def count(self, corpus: Corpus) -> sparse.csr_array:
        """How often each text holds each term: [texts, terms]."""
        arrays = tokens.count_ids(*self.encode(corpus), len(self))
        return sparse.csr_array(arrays, shape=(len(corpus), len(self)))

    def spell(self, corpus: Corpus) -> list[str]:
        """The terms as text, found again in the corpus that they were learnt from."""
        ids = self.look_up(corpus.terms(self.view).keys)
        position = np.zeros(len(self) + 1, np.int64)
        position[ids] = np.arange(len(ids))
        return corpus.spell(self.view, position[1:])
