"""A scorer is a trained member of a model: arrays, and functions from texts to logits."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mlclf.data.row_text import blanked
from mlclf.text.corpus import Corpus
from mlclf.text.vocabulary import Vocabulary

Arrays = dict[str, np.ndarray]

# The kinds that a stored model may name. Each is imported only for a model that holds one.
_KINDS = {
    "tfidf": "inference.scorers.tfidf:TfidfScorer",
    "shortlist": "inference.scorers.shortlist:ShortlistScorer",
    "amendment": "inference.scorers.amendment:AmendmentScorer",
    "chain": "inference.scorers.combinations:ChainScorer",
    "powerset": "inference.scorers.combinations:PowersetScorer",
    "convolution": "inference.scorers.convolution:ConvolutionScorer",
    "pretrained": "inference.scorers.pretrained:PretrainedScorer",
    "network": "networks.scorer:NetworkScorer",
    "transformer": "networks.transformer_scorer:TransformerScorer",
}
# Each deletion reads the text again, so a long text loses several words at a time.
_WORDS_READ, _FEWEST_DELETIONS = 20_000, 20


class Evidence(NamedTuple):
    method: str
    weights: dict[str, np.ndarray]  # for some views, a weight for each of the corpus's terms


class Sentences(NamedTuple):
    """A text's sentences as spans of the corpus's code points, and the attention on each."""

    starts: np.ndarray
    ends: np.ndarray
    weights: np.ndarray


class Shortlists(NamedTuple):
    """The only labels that each text may have, in order. Both are [texts, listed]."""

    columns: np.ndarray
    logits: np.ndarray


class Scorer(ABC):
    """It is stored as its kind and its three arguments. Whatever it derives from them is cached."""

    kind: ClassVar[str]
    slow = False  # if so, a cascade asks it only about the texts that the others are unsure of
    shares_cores = True  # whether threads may each score some of the texts with it at once

    def __init__(
        self, config: dict[str, Any], vocabularies: Sequence[Vocabulary], arrays: Arrays
    ) -> None:
        self.config = config  # what JSON can hold
        self.vocabularies = list(vocabularies)
        self.arrays = arrays

    @property
    def size(self) -> int:
        """The bytes of its arrays."""
        keys = (vocabulary.keys for vocabulary in self.vocabularies)
        return sum(array.nbytes for array in (*self.arrays.values(), *keys))

    @property
    def work(self) -> int:
        """What a token costs it, in units that compare only within its kind."""
        return 1

    @abstractmethod
    def logits(self, corpus: Corpus) -> np.ndarray:
        """Float32 [texts, labels], higher for likelier labels, on any scale."""

    @property
    def listed(self) -> int | None:
        """How many labels it scores for each text, unless that is all of them."""
        return None

    def shortlists(self, corpus: Corpus) -> Shortlists:
        """Its logits of the labels that it scores."""
        logits = self.logits(corpus)
        return Shortlists(np.indices(logits.shape)[1], logits)

    def logits_at(self, corpus: Corpus, columns: np.ndarray) -> np.ndarray:
        """Its logits of these labels [texts, some] of each text, listed or not."""
        return np.take_along_axis(self.logits(corpus), columns, axis=1)

    def evidence(self, corpus: Corpus, labels: np.ndarray) -> Evidence:
        """What each term does for one label of each text of a traced corpus.

        Any scorer can tell how far the logit falls when a word is deleted. Most can do better.
        """
        words = corpus.terms("words")
        starts, ends = corpus.raw_spans(words.starts, words.ends)
        weights = np.zeros(len(starts))
        for index, text in enumerate(corpus.texts):
            if not len(own := np.arange(*words.offsets[index : index + 2])):
                continue
            deletions = min(len(own), max(_FEWEST_DELETIONS, _WORDS_READ // len(own)))
            runs = np.array_split(own, deletions)
            without = [blanked(text, starts[run[0]], ends[run[-1]]) for run in runs]
            whole, *rest = self.logits(corpus.like([text, *without]))[:, labels[index]]
            for run, logit in zip(runs, rest, strict=True):
                weights[run] = (whole - logit) / len(run)
        return Evidence("deletion", {"words": weights})

    def sentences(self, corpus: Corpus, text: int) -> Sentences | None:
        """Its attention over a text's sentences, if it reads sentence by sentence."""
        return None

    def knows(self, corpus: Corpus) -> np.ndarray:
        """For each text, whether it has a known term that is more than punctuation."""
        known = np.zeros(len(corpus), bool)
        for vocabulary in self.vocabularies:
            if not known.all():
                known |= vocabulary.knows(corpus)
        return known

    def warm_up(self) -> None:  # noqa: B027 - most have nothing to make
        """Make now the tables that its first large batch would have to."""

    def use_device(self, device: str) -> None:  # noqa: B027 - compiled scorers run on the CPU
        """Predict on this device from now on."""

    def __getstate__(self) -> dict[str, Any]:
        """Cached tables can be far larger than the arrays, and are quick to make again."""
        cached = (n for n in vars(self) if isinstance(getattr(type(self), n, 0), cached_property))
        return {name: vars(self)[name] for name in vars(self).keys() - cached}


def scorer_class(kind: str) -> type[Scorer]:
    return pkgutil.resolve_name(f"mlclf.{_KINDS[kind]}")


def text_of_each_term(offsets: np.ndarray) -> np.ndarray:
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
