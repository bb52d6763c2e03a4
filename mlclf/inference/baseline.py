"""What was usual when a model was made: the look of its texts, and its answers to new ones.

The review rule and `drift` measure against this. It holds hashes of common terms, counts and
quantiles, and nothing of any one row.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mlclf.inference.scorers.base import Arrays
from mlclf.text.corpus import Corpus
from mlclf.text.vocabulary import Vocabulary

# Neither view needs a segmenter. Pairs tell topics apart; single terms only help to name new words.
MOST_TERMS = {"chars": 4_000, "char_pairs": 12_000}
LEXICON_BYTES = 6 * sum(MOST_TERMS.values())  # at the most: a key and a count for each term
_MOST_TEXTS, _MOST_CHARACTERS = 10_000, 3_000_000
_QUANTILES = 400
_TERMS_WEIGHT = 1.5  # against that of the length, which on-topic texts vary more


@dataclass(frozen=True)
class Lexicon:
    """The commonest terms of one view, and how many of some texts hold each."""

    vocabulary: Vocabulary
    counts: np.ndarray  # [ids]; 0 for the unknown term

    @classmethod
    def learn(cls, corpus: Corpus, view: str, min_count: int, share: float = 1) -> Self:
        vocabulary = Vocabulary.learn(corpus, view, max(min_count, 2))
        counts, most = vocabulary.holders(corpus), int(share * MOST_TERMS[view])
        # Terms that tie stay or go together, so that a count alone says whether one is kept.
        kept = counts > (counts[most] if len(counts) > most else 0)
        return cls(vocabulary.only(kept), np.append(0, counts[kept]).astype(np.uint16))

    @cached_property
    def least(self) -> int:
        """The count of its rarest term. Those that it lacks were rarer."""
        return int(self.counts[-1]) or 2

    @cached_property
    def log_counts(self) -> np.ndarray:
        return np.log1p(self.counts, dtype=np.float32)


@dataclass(frozen=True)
class Familiarity:
    """How much a text looks like the training texts, by its terms and by its length."""

    texts: int  # how many were counted
    singles: Lexicon
    pairs: Lexicon
    quantiles: np.ndarray  # [3, quantiles] of their commonness, length and log-rank

    @classmethod
    def learn(cls, corpus: Corpus, min_count: int = 2, seed: int = 0, share: float = 1) -> Self:
        """It keeps this share of the usual number of terms."""
        fitting = len(corpus) * _MOST_CHARACTERS // (1 + sum(map(len, corpus.texts)))
        rows = corpus.sample_rows(seed, min(max(fitting, _QUANTILES), _MOST_TEXTS))
        corpus = corpus if len(rows) == len(corpus) else corpus.take(rows)
        singles, pairs = (Lexicon.learn(corpus, view, min_count, share) for view in MOST_TERMS)
        # A training text is measured by the others alone, as a new text would be.
        others = np.where(pairs.counts > pairs.least, pairs.counts - 1.0, 0)
        measures = _measures(pairs.vocabulary, np.log1p(others, dtype=np.float32), corpus)
        tables = [quantiles(measure) for measure in measures]
        tables.append(quantiles(_log_rank(measures, tables)))
        return cls(len(corpus), singles, pairs, np.stack(tables))

    def log_rank(self, corpus: Corpus) -> np.ndarray:
        """Near 0 for a typical text, and far below for a strange one."""
        measures = _measures(self.pairs.vocabulary, self.pairs.log_counts, corpus)
        return _log_rank(measures, list(self.quantiles))

    def __call__(self, corpus: Corpus) -> np.ndarray:
        """For each text, the share of the training texts that are less familiar."""
        return rank(self.log_rank(corpus), self.quantiles[2])


@dataclass(frozen=True)
class Baseline:
    familiarity: Familiarity
    texts: int  # how many texts, which the model was not trained on, the rest comes from
    label_rates: np.ndarray  # [labels] the share of them that it gave each; NaN if unknown
    top_scores: np.ndarray  # [quantiles] of their highest scores

    @classmethod
    def of(cls, familiarity: Familiarity, scores: np.ndarray, chosen: np.ndarray) -> Self:
        rates = chosen.mean(axis=0).astype(np.float32)
        return cls(familiarity, len(scores), rates, quantiles(scores.max(axis=1)))

    def top_score_rank(self, scores: np.ndarray) -> np.ndarray:
        return rank(scores.max(axis=1), self.top_scores)

    def strangeness(self, corpus: Corpus, scores: np.ndarray) -> np.ndarray:
        """High for an off-topic text: one that is unfamiliar, and speaks little for any label."""
        return self.combine(self.familiarity.log_rank(corpus), scores)

    def combine(self, log_rank: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return -log_rank - np.log(self.top_score_rank(scores))

    def arrays(self) -> Arrays:
        arrays = {
            "texts": np.array([self.familiarity.texts, self.texts]),
            "quantiles": self.familiarity.quantiles,
            "label_rates": self.label_rates,
            "top_scores": self.top_scores,
        }
        for lexicon in self.familiarity.singles, self.familiarity.pairs:
            view = lexicon.vocabulary.view
            arrays |= {f"keys/{view}": lexicon.vocabulary.keys, f"counts/{view}": lexicon.counts}
        return arrays

    @classmethod
    def restore(cls, arrays: Arrays) -> Self | None:
        """None for a model that was saved without one."""
        if not arrays:
            return None
        singles, pairs = (
            Lexicon(Vocabulary(view, arrays[f"keys/{view}"]), arrays[f"counts/{view}"])
            for view in MOST_TERMS
        )
        counted, answered = arrays["texts"].tolist()
        familiarity = Familiarity(counted, singles, pairs, arrays["quantiles"])
        return cls(familiarity, answered, arrays["label_rates"], arrays["top_scores"])


def quantiles(values: np.ndarray) -> np.ndarray:
    """Evenly spaced ones, in order; all the values if they are few."""
    count = min(len(values), _QUANTILES)
    places = (np.arange(count) + 0.5) * len(values) / count
    return np.sort(values)[places.astype(int)].astype(np.float32)


def rank(values: np.ndarray, table: np.ndarray) -> np.ndarray:
    """The share of a table of quantiles below each value. Ties count half; never 0 or 1."""
    values = values.astype(table.dtype)
    below = table.searchsorted(values, "left") + table.searchsorted(values, "right")
    return (below + 1) / (2 * len(table) + 2)


def _measures(vocabulary: Vocabulary, log_counts: np.ndarray, corpus: Corpus) -> list[np.ndarray]:
    """Each text's commonness, which is the mean log count of its terms, and its length."""
    ids, offsets = vocabulary.encode(corpus)
    lengths, sums = np.diff(offsets), np.zeros(len(corpus), np.float32)
    sums[lengths > 0] = np.add.reduceat(log_counts[ids], offsets[:-1][lengths > 0])
    return [sums / lengths.clip(1), lengths]


def _log_rank(measures: list[np.ndarray], tables: list[np.ndarray]) -> np.ndarray:
    """Fisher's combination: are the terms too rare, and is the text too short or too long?"""
    commonness, length = map(rank, measures, tables)
    return _TERMS_WEIGHT * np.log(commonness) + np.log(2 * np.minimum(length, 1 - length))
