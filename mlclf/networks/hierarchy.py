"""Networks that pool words into sentences, and sentences into a text."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mlclf.data.profile import Profile
from mlclf.networks import common
from mlclf.networks.base import Batch
from mlclf.networks.layers import mask_of, pad, pad_spans
from mlclf.text.corpus import Corpus, word_keys
from mlclf.text.normalize import fold
from mlclf.text.vectors import word2vec_or_random

LONGEST_SENTENCE = 64  # tokens; a longer one goes on as a new sentence
_AT_ONCE = 128  # sentences of like length that are padded together


def sentence_ends(corpus: Corpus, view: str) -> np.ndarray:
    """1 at the last token of each sentence, else 0. Stops and closing quotes stay together."""
    keys, offsets, starts, ends = corpus.terms(view)

    def among(symbols: str) -> np.ndarray:
        return np.isin(keys, word_keys(list(symbols)))

    stops, points, quotes = among("。.!?;"), np.flatnonzero(among(".")), among('"')
    beside = corpus.codes[np.stack([starts[points].astype(np.int64) - 1, ends[points]])]
    stops[points[np.isin(beside, fold(["0123456789"]).codes[:-1]).all(axis=0)]] = False  # as in 3.5
    # Folding makes all quotes alike, so every second one in a text is taken to close.
    seen = np.concatenate([[0], quotes.cumsum()])
    closing = among(")」』") | quotes & (
        (seen[1:] - seen[offsets[:-1]].repeat(np.diff(offsets))) % 2 == 0
    )
    firsts = np.zeros(len(keys) + 1, bool)
    firsts[offsets] = True
    stops[1:] |= stops[:-1] & closing[1:] & ~firsts[1:-1]
    firsts[1:-1] |= stops[:-1] & ~stops[1:]
    places = np.arange(len(firsts))
    firsts |= (places - np.maximum.accumulate(places * firsts)) % LONGEST_SENTENCE == 0
    return firsts[1:].astype(np.int32)


class Hierarchy(common.PoolingNetwork):
    """A subclass sets both levels. Each takes values and a mask, and gives vectors and weights."""

    marks = staticmethod(sentence_ends)
    words: nn.Module
    sentences: nn.Module

    @staticmethod
    def defaults(profile: Profile) -> dict[str, Any]:
        if profile.length < 400:
            return common.pooling_defaults(profile)
        # Articles hold enough tokens for Word2vec, and one pass of it saves several epochs.
        vectors = word2vec_or_random()
        own = common.pooling_defaults(profile, vectors=vectors, batch_size=16, vector_rate=1e-2)
        return own | {"epochs": 2} if profile.rows * profile.length > 4_000_000 else own

    def pool(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The texts' vectors, and the weights of their sentences."""
        offsets = _sentence_offsets(batch)
        vectors = self._read_sentences(batch, offsets)[0]
        return self.sentences(*pad(vectors, torch.searchsorted(offsets, batch.offsets)))

    def sentence_focus(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """In one text, the tokens at which sentences start, [sentences + 1], and their weights."""
        offsets = _sentence_offsets(batch)
        return offsets, self.pool(batch)[1][0, : len(offsets) - 1]

    def focus(self, *batches: Batch) -> Tensor:
        """A word's weight in its sentence, times that sentence's weight."""
        offsets, sentences = self.sentence_focus(batches[0])
        words = self._read_sentences(batches[0], offsets)[1]
        real = mask_of(offsets.diff(), LONGEST_SENTENCE)
        return (words * sentences[:, None])[real][None]

    def _read_sentences(self, batch: Batch, offsets: Tensor) -> tuple[Tensor, Tensor]:
        """Vectors [sentences, features], and word weights [sentences, LONGEST_SENTENCE]."""
        rows = self.vectors[0](batch.distinct)[0]
        # An empty sentence is added, so that a batch of empty texts still has one to read.
        lengths, order = functional.pad(offsets.diff(), (0, 1)).sort(stable=True)
        parts = 1 + len(order) // _AT_ONCE
        vectors, weights = [], []
        for starts, own in zip(offsets[order].chunk(parts), lengths.chunk(parts), strict=True):
            vector, weight = self.words(*pad_spans(rows, starts, own, batch.tokens))
            vectors.append(vector)
            weights.append(functional.pad(weight, (0, LONGEST_SENTENCE - weight.shape[1])))
        places = order.argsort()[:-1]
        return torch.cat(vectors).index_select(0, places), torch.cat(weights)[places]


def _sentence_offsets(batch: Batch) -> Tensor:
    assert batch.marks is not None
    return functional.pad(batch.marks.nonzero()[:, 0] + 1, (1, 0))
