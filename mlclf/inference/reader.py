"""From texts to what a head learns from: an encoder's pooled states, and likeness to the labels."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mlclf.inference.encoder import Encoder
from mlclf.threads import thread_count

_BATCH_TOKENS = 256  # a batch's activations then stay in the processor's cache
_CHUNK = 1024  # texts at a time


class Features(NamedTuple):
    """In 16 bits, since training keeps them for every row."""

    pooled: np.ndarray  # [texts, depths * 2 * width] the encoder's own pooling, and the maximum
    likeness: np.ndarray  # [texts, 2, labels] of the whole text, and token by token


class Labels(NamedTuple):
    """The labels' names as an encoder sees them."""

    centres: np.ndarray  # [2, width] the mean text and the mean token, from which angles are taken
    vectors: np.ndarray  # [labels, width] the direction of each name
    tokens: np.ndarray  # [name tokens, width] and of each of its tokens
    owners: np.ndarray  # [name tokens] their labels
    shares: np.ndarray  # [name tokens] their weights, which sum to 1 for a label


@dataclass(frozen=True, eq=False)
class Reader:
    """A text's likeness to a label, token by token, is BERTScore's recall (Zhang et al. 2020).

    Each token of the name finds its nearest in the text, and their cosines are averaged.
    """

    encoder: Encoder
    most_tokens: int  # read of each text
    labels: Labels

    @property
    def depths(self) -> list[int]:
        """A third, two thirds and all of the depth: early layers know words, late ones topics."""
        return sorted({-(-self.encoder.depth * third // 3) for third in (1, 2, 3)})

    @property
    def size(self) -> int:
        """Of a text's pooled states."""
        return len(self.depths) * 2 * self.encoder.width

    def read(self, texts: Sequence[str], advance: Callable[[float], object] = bool) -> Features:
        pooled = np.empty((len(texts), self.size), np.float16)
        likeness = np.empty((len(texts), 2, len(self.labels.vectors)), np.float16)
        for start in range(0, len(texts), _CHUNK):
            rows = slice(start, start + _CHUNK)
            pooled[rows], likeness[rows] = self._read(texts[rows], advance)
        return Features(pooled, likeness)

    def states(self, batch: np.ndarray) -> list[np.ndarray]:
        """[windows, tokens, width] at each of `depths`."""
        return [x for depth, x in enumerate(self.encoder.states(batch)) if depth in self.depths]

    def cosines(self, last: np.ndarray) -> np.ndarray:
        """From the last states of windows, [windows, their own tokens, name tokens]."""
        return unit(last[:, self.encoder.content] - self.labels.centres[1]) @ self._name_tokens

    def _read(self, texts: Sequence[str], advance: Callable[[float], object]) -> Features:
        by_text = list(map(self.encoder.windows, self.encoder.tokenize(texts, self.most_tokens)))
        windows, counts = [w for own in by_text for w in own], np.array(list(map(len, by_text)))
        firsts, shape = counts.cumsum() - counts, (len(self.depths), 2, self.encoder.width)
        pooled = np.empty((len(windows), *shape), np.float32)
        nearest = np.empty((len(windows), len(self.labels.tokens)), np.float32)

        def run(rows: list[int]) -> int:
            states = self.states(np.array([windows[row] for row in rows]))
            for index, x in enumerate(states):
                pooled[rows, index, 0] = self.encoder.summary(x)
                pooled[rows, index, 1] = x.max(axis=1)
            nearest[rows] = self.cosines(states[-1]).max(axis=1, initial=0)
            return len(rows)

        batches = list(_of_one_length(windows))
        advance(run(batches.pop()) * len(texts) / len(windows))  # alone, as it starts the runtime
        with ThreadPoolExecutor(thread_count()) as pool:
            for done in pool.map(run, batches):
                advance(done * len(texts) / len(windows))
        if len(windows) > len(texts):
            means = np.add.reduceat(pooled[:, :, 0], firsts) / counts[:, None, None].astype("f")
            pooled, nearest = (np.maximum.reduceat(own, firsts) for own in (pooled, nearest))
            pooled[:, :, 0] = means
        # A product for each text, since the last bit of one for them all varies with their number.
        whole = unit(pooled[:, -1, :1] - self.labels.centres[0]) @ self._name_vectors
        likeness = np.stack([whole[:, 0], nearest @ self._averaging], axis=1)
        return Features(pooled.reshape(len(texts), -1), likeness)

    @cached_property
    def _name_vectors(self) -> np.ndarray:
        return np.ascontiguousarray(self.labels.vectors.T, np.float32)

    @cached_property
    def _name_tokens(self) -> np.ndarray:
        return np.ascontiguousarray(self.labels.tokens.T, np.float32)

    @cached_property
    def _averaging(self) -> sparse.csr_array:
        _, vectors, tokens, owners, shares = self.labels
        places = np.arange(len(tokens)), owners
        return sparse.csr_array((shares, places), (len(tokens), len(vectors)))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.vecdot(vectors, vectors))[..., None].clip(1e-6)


def _of_one_length(windows: list[list[int]]) -> Iterator[list[int]]:
    """Batches of the windows' positions."""
    by_length = defaultdict(list)
    for row, window in enumerate(windows):
        by_length[len(window)].append(row)
    for length, rows in by_length.items():
        size = max(1, _BATCH_TOKENS // length)
        yield from (rows[start : start + size] for start in range(0, len(rows), size))
