"""A head on a frozen encoder, or on its token table alone."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mlclf.inference.encoder import Encoder
from mlclf.inference.quantization import Precision, quantize
from mlclf.inference.reader import Features, Labels, Reader
from mlclf.inference.scorers.base import Evidence, Scorer
from mlclf.text.corpus import Corpus


class Head(NamedTuple):
    """Logits are `(pooled - mean) @ weights`, plus each likeness times its slope, plus a bias.

    With a hidden layer, that product goes through a ReLU and then through `outputs`.
    """

    mean: np.ndarray  # [pooled]
    weights: np.ndarray  # [pooled, labels or units]
    slopes: np.ndarray  # [2, labels]
    biases: np.ndarray  # [labels]
    hidden_biases: np.ndarray | None = None  # [units]
    outputs: np.ndarray | None = None  # [units, labels]

    def logits(self, features: Features) -> np.ndarray:
        by_name = (features.likeness * self.slopes).sum(axis=1)
        product = (features.pooled - self.mean) @ self.weights
        if self.outputs is not None:
            product = (product + self.hidden_biases).clip(0) @ self.outputs
        return product + by_name + self.biases


class PretrainedScorer(Scorer):
    kind = "pretrained"

    @classmethod
    def of(cls, reader: Reader, head: Head, precision: Precision) -> Self:
        weights, steps = quantize(head.weights, precision)
        parts = head._asdict().items()
        arrays = {key: own.astype(np.float32) for key, own in parts if own is not None}
        arrays |= {"weights": weights, "steps": steps}
        arrays |= reader.encoder.arrays() | reader.labels._asdict()
        config = {"encoder": reader.encoder.card.name, "depth": reader.encoder.depth}
        return cls(config | {"most_tokens": reader.most_tokens}, [], arrays)

    @property
    def slow(self) -> bool:  # type: ignore[override]
        return self.config["depth"] > 0

    @cached_property
    def reader(self) -> Reader:
        labels = Labels(*(self.arrays[key] for key in Labels._fields))
        return Reader(Encoder.restore(self.arrays), self.config["most_tokens"], labels)

    @cached_property
    def head(self) -> Head:
        head = Head(*(self.arrays[key] for key in Head._fields if key in self.arrays))
        return head._replace(weights=head.weights * self.arrays["steps"].astype(np.float32))

    def logits(self, corpus: Corpus) -> np.ndarray:
        parts = (self.reader.read(part.folded_texts()) for part in corpus.parts())
        return np.concatenate([self.head.logits(features) for features in parts])

    def knows(self, corpus: Corpus) -> np.ndarray:
        encoder = self.reader.encoder
        ids = encoder.tokenize(corpus.folded_texts(), self.reader.most_tokens)
        known = encoder.tokenizer.decode_batch(ids)  # less the token for the unknown
        return np.array([any(map(str.isalnum, text)) for text in known], bool)

    def evidence(self, corpus: Corpus, labels: np.ndarray) -> Evidence:
        """Means and maxima split exactly among the tokens. After a layer, each has context."""
        encoder, most = self.reader.encoder, self.reader.most_tokens
        if not encoder.pools_by_mean or self.head.outputs is not None:
            return super().evidence(corpus, labels)
        texts, (_, offsets, starts, _) = corpus.folded_texts(), corpus.terms("words")
        weights = np.zeros(len(starts))
        for index, (text, ids) in enumerate(zip(texts, encoder.tokenize(texts, most), strict=True)):
            first, stop = offsets[index : index + 2]
            if ids and first < stop:
                # A token counts for the word in which it ends.
                ends = corpus.offsets[index] + encoder.spans(text, most)[:, 1]
                words = first + (starts[first:stop].searchsorted(ends) - 1).clip(0)
                np.add.at(weights, words, self._by_token(ids, labels[index]))
        return Evidence("states" if self.slow else "contributions", {"words": weights})

    def _by_token(self, ids: list[int], label: int) -> np.ndarray:
        """What each of a text's own tokens adds to a label's logit."""
        reader, head, names = self.reader, self.head, self.reader.labels
        windows = [reader.states(np.array([window])) for window in reader.encoder.windows(ids)]
        x = np.concatenate([np.concatenate(own) for own in windows], axis=1)  # [depths, tokens, _]
        lengths = np.array([own[0].shape[1] for own in windows])
        in_mean = np.repeat(1 / (lengths * len(lengths)), lengths)
        mean, weights = (a.reshape(len(x), 2, 1, -1) for a in (head.mean, head.weights[:, label]))

        parts = in_mean * ((x - mean[:, 0]) * weights[:, 0]).sum(axis=(0, 2))
        peaks = (x.max(axis=1, keepdims=True) - mean[:, 1]) * weights[:, 1]
        parts += np.bincount(x.argmax(axis=1).ravel(), peaks.ravel(), len(parts))
        pulls = in_mean[:, None] * (x[-1] - names.centres[0])
        length = max(np.linalg.norm(pulls.sum(axis=0)), 1e-6)
        parts += head.slopes[0, label] * (pulls @ names.vectors[label]) / length

        by_window = np.split(parts, lengths.cumsum()[:-1])
        parts = np.concatenate([own[reader.encoder.content] for own in by_window])
        own = names.owners == label
        cosines = np.concatenate([reader.cosines(states[-1])[0][:, own] for states in windows])
        matches = head.slopes[1, label] * names.shares[own] * cosines.max(axis=0).clip(0)
        return parts + np.bincount(cosines.argmax(axis=0), matches, len(parts))
