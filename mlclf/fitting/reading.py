"""An encoder's reading of a task. Each text is encoded once, for all folds and trials."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mlclf.inference.encoder import Encoder
from mlclf.inference.reader import Features, Labels, Reader, unit
from mlclf.progress import progress
from mlclf.text.corpus import Corpus

_CENTRE_TEXTS, _CENTRE_TOKENS = 48, 64
_FEWEST_CENTRE_TEXTS = 8  # the mean of fewer is little more than one of them
_NAME_TOKENS = 48
_TERM_TOKENS = 8
_TERM_DEVIATION = 3  # of Word2vec's, so that training does not wash out what the table knows


@dataclass
class Reading:
    encoder: Encoder
    names: list[list[str]]  # for each label, the folded phrases that say what it means
    sample: list[str]  # folded texts like the task's
    _readers: dict[tuple[int, int], Reader] = field(default_factory=dict)
    _rows: dict[tuple[int, int], dict[str, Features]] = field(default_factory=dict)

    def reader(self, depth: int, most_tokens: int) -> Reader:
        if (key := (depth, most_tokens)) not in self._readers:
            encoder = self.encoder.first(depth)
            self._readers[key] = Reader(encoder, most_tokens, self._labels(encoder))
        return self._readers[key]

    def features(self, corpus: Corpus, depth: int, most_tokens: int) -> Features:
        reader = self.reader(depth, most_tokens)
        known = self._rows.setdefault((depth, most_tokens), {})
        texts = [text for part in corpus.parts() for text in part.folded_texts()]
        if not texts:
            return reader.read([])
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            with progress(f"Reading with {self.encoder.card.name}", len(new)) as advance:
                known |= zip(new, map(Features, *reader.read(new, advance)), strict=True)
        return Features(*map(np.stack, zip(*(known[text] for text in texts), strict=True)))

    def term_vectors(self, terms: Sequence[str], dim: int) -> np.ndarray:
        """The token table's vector for each term, in its first principal components.

        They are zero for a term that the encoder does not know.
        """
        encoder, vectors = self.encoder, np.zeros((len(terms), dim), np.float32)
        pieces = encoder.tokenize(terms, _TERM_TOKENS)
        known = np.flatnonzero(list(map(bool, encoder.tokenizer.decode_batch(pieces))))
        if len(known) > 1:
            found = np.stack([encoder.vectors(np.array(pieces[row])).mean(axis=0) for row in known])
            found = unit(found) - unit(found).mean(axis=0)
            found = unit(found @ np.linalg.eigh(found.T @ found)[1][:, ::-1][:, :dim])
            vectors[known, : found.shape[1]] = found * np.sqrt(dim) * _TERM_DEVIATION
        return vectors

    def _labels(self, encoder: Encoder) -> Labels:
        def read(texts: Sequence[str], most: int) -> tuple[np.ndarray, list[np.ndarray]]:
            """Each text's summary, and the last states of its own tokens."""
            windows = (encoder.windows(ids)[:1] for ids in encoder.tokenize(texts, most))
            states = [[*encoder.states(np.array(window))][-1] for window in windows]
            summaries = np.array([encoder.summary(x)[0] for x in states], np.float32)
            return summaries.reshape(-1, encoder.width), [x[0, encoder.content] for x in states]

        phrases = [phrase for own in self.names for phrase in own]
        labels = np.repeat(np.arange(len(self.names)), list(map(len, self.names)))
        summaries, tokens = read(phrases, _NAME_TOKENS)
        none = np.zeros((0, encoder.width), np.float32)
        centres = np.zeros((2, encoder.width), np.float32)
        if len(self.sample) >= _FEWEST_CENTRE_TEXTS:
            texts, by_text = read(self.sample[:_CENTRE_TEXTS], _CENTRE_TOKENS)
            centres = np.stack([_mean(texts), _mean(np.concatenate(by_text))])
            # Names share a direction of their own, being short. One label alone cannot show it.
            summaries -= _mean(summaries) if len(set(labels)) > 1 else centres[0]
        vectors = np.zeros((len(self.names), encoder.width), np.float32)
        np.add.at(vectors, labels, unit(summaries))
        lengths = np.array(list(map(len, tokens)), int)
        shares = 1 / (lengths.clip(1) * np.bincount(labels)[labels])
        return Labels(
            centres,
            unit(vectors).astype(np.float16),
            unit(np.concatenate([none, *tokens]) - centres[1]).astype(np.float16),
            labels.repeat(lengths).astype(np.int32),
            shares.repeat(lengths).astype(np.float32),
        )


def _mean(rows: np.ndarray) -> np.ndarray:
    return rows.sum(axis=0) / max(len(rows), 1)
