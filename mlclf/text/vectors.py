"""Word2vec: trained on the user's texts, or loaded from a vectors file."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import pairwise
from typing import Annotated

import numpy as np

from mlclf.errors import MissingExtraError
from mlclf.settings import NameOrPath, setting
from mlclf.text.corpus import Corpus, word_keys
from mlclf.text.folding import Folding
from mlclf.text.vector_files import read_vectors
from mlclf.text.vector_files import width_of as width_of
from mlclf.text.vocabulary import UNKNOWN, Packed, Vocabulary

log = logging.getLogger(__name__)

NAMED_VECTORS = "random", "word2vec", "pretrained"  # any other is a file
_TOKENS_TO_SEE = 4_000_000  # small corpora get more passes, and large ones only one
_LONGEST_SENTENCE = 10_000  # gensim ignores what is past this


@dataclass(frozen=True)
class VectorSettings:
    vectors: Annotated[
        NameOrPath,
        setting("first token vectors: pretrained, word2vec, random, or a Word2vec or GloVe file"),
    ] = "word2vec"
    dim: Annotated[int, setting("width of a token vector", 1, 4096)] = 128
    unlabelled: Annotated[
        NameOrPath, setting("a file of texts to teach with, and for Word2vec")
    ] = ""
    window: Annotated[int, setting("Word2vec's reach on each side of a token", 1, 100)] = 5
    skip_gram: Annotated[bool, setting("skip-gram, or else the faster CBOW")] = True


def word2vec_or_random() -> str:
    """The `vectors` for a default that prefers Word2vec, which not every Python can train."""
    return "word2vec" if find_spec("gensim") else "random"


def extend_vocabulary(
    corpus: Corpus, vocabulary: Vocabulary, settings: VectorSettings, most: int = 50_000
) -> Vocabulary:
    """The vocabulary, and after it up to `most` more terms from the top of the vectors file.

    A word that is rare or absent in training then has a vector that says what it is like. Files
    list their commonest words first. Without a file, the vocabulary stays as it is.
    """
    if settings.vectors in NAMED_VECTORS:
        return vocabulary
    size = len(vocabulary) + most
    for words, _ in read_vectors(settings.vectors):
        # Only an entry that is read as one token can be met in a text.
        keys, offsets, _, _ = corpus.like(words).terms(vocabulary.view)
        own = word_keys(words, corpus.folding)
        single = np.flatnonzero(np.diff(offsets) == 1)
        vocabulary = vocabulary.extended(own[single[keys[offsets[single]] == own[single]]])
        if len(vocabulary) >= size:
            return vocabulary.only(np.arange(size))
    return vocabulary


def first_vectors(
    corpus: Corpus, vocabulary: Vocabulary, settings: VectorSettings, seed: int
) -> np.ndarray:
    """A row per id, centred and of unit deviation; zeros for the tokens that get no vector.

    A file serves any vocabulary, whether or not the corpus holds its terms.
    """
    vectors = np.zeros((len(vocabulary) + 1, settings.dim), np.float32)
    if settings.vectors in ("random", "pretrained") or not len(vocabulary):
        return vectors
    if settings.vectors == "word2vec":
        ids, found = _train(corpus, vocabulary, settings, seed)
    else:
        ids, found = _look_up(settings.vectors, vocabulary, corpus.folding)
        log.info(f"{settings.vectors} has {len(ids):,} of the {len(vocabulary):,} terms.")
    if len(ids) > 1:
        found = found - found.mean(axis=0)
        vectors[ids] = found / found.std(axis=1, keepdims=True).clip(1e-9)
    return vectors


def _look_up(path: str, vocabulary: Vocabulary, folding: Folding) -> tuple[np.ndarray, np.ndarray]:
    """The ids that a file has vectors for, and the first of each: its commonest spelling's."""
    ids, found = [], []
    for words, vectors in read_vectors(path):
        own = vocabulary.look_up(word_keys(words, folding))
        ids.append(own[own != UNKNOWN])
        found.append(vectors[own != UNKNOWN])
    distinct, firsts = np.unique(np.concatenate(ids), return_index=True)
    return distinct, np.concatenate(found)[firsts]


def _train(
    corpus: Corpus, vocabulary: Vocabulary, settings: VectorSettings, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    if not find_spec("gensim"):
        raise MissingExtraError(
            "vectors=word2vec, which the paper recipe uses too, needs gensim, and that has no "
            "wheel for Python 3.14 or later. Use Python 3.11 to 3.13, or set vectors=random."
        )
    from gensim.models import Word2Vec

    from mlclf.data import read_texts

    parts = [vocabulary.encode(corpus)]
    if settings.unlabelled:
        parts.append(vocabulary.encode(corpus.like(read_texts(settings.unlabelled))))
    counts = np.bincount(np.concatenate([part.ids for part in parts]))
    model = Word2Vec(
        vector_size=settings.dim,
        window=settings.window,
        sg=settings.skip_gram,
        min_count=1,
        workers=1,  # more would make it unrepeatable
        seed=seed % 2**32,
    )
    model.build_vocab_from_freq(
        {token: count for token, count in enumerate(counts.tolist()) if token}
    )
    tokens = int(counts[1:].sum())
    passes = int(np.clip(_TOKENS_TO_SEE // tokens, 1, 20))
    model.train(_Sentences(parts), total_words=tokens, epochs=passes)
    return np.array(model.wv.index_to_key), model.wv.vectors


@dataclass
class _Sentences:
    """Lists of ids, which gensim takes in place of words, and reads once a pass."""

    parts: list[Packed]

    def __iter__(self) -> Iterator[list[int]]:
        for ids, offsets in self.parts:
            for start, end in pairwise(offsets.tolist()):
                for first in range(start, end, _LONGEST_SENTENCE):
                    yield ids[first : min(first + _LONGEST_SENTENCE, end)].tolist()
