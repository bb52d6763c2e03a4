"""Word2vec: trained on the user's texts, or loaded from a vectors file."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from mlclf.data import read_texts
from mlclf.errors import InputError
from mlclf.settings import NameOrPath, setting
from mlclf.text.corpus import Corpus, word_keys
from mlclf.text.vocabulary import Packed, Vocabulary

log = logging.getLogger(__name__)

_TOKENS_TO_SEE = 4_000_000  # small corpora get more passes, and large ones only one
_LONGEST_SENTENCE = 10_000  # gensim ignores what is past this


@dataclass(frozen=True)
class VectorSettings:
    vectors: Annotated[
        NameOrPath, setting("first token vectors: word2vec, random, or a Word2vec or GloVe file")
    ] = "word2vec"
    dim: Annotated[int, setting("width of a token vector", 1, 4096)] = 128
    unlabelled: Annotated[NameOrPath, setting("a file of more texts for Word2vec")] = ""
    window: Annotated[int, setting("Word2vec's reach on each side of a token", 1, 100)] = 5
    skip_gram: Annotated[bool, setting("skip-gram, or else the faster CBOW")] = True


def first_vectors(
    corpus: Corpus, vocabulary: Vocabulary, settings: VectorSettings, seed: int
) -> np.ndarray:
    """A row per id, centred and of unit deviation; zeros for the tokens that get no vector."""
    vectors = np.zeros((len(vocabulary) + 1, settings.dim), np.float32)
    if settings.vectors == "random" or not len(vocabulary):
        return vectors
    if settings.vectors == "word2vec":
        ids, found = _train(corpus, vocabulary, settings, seed)
    else:
        table = load_vectors(settings.vectors)
        # A file lists its commonest spelling first, and the last write wins.
        ids, found = vocabulary.look_up(word_keys(table.index_to_key))[::-1], table.vectors[::-1]
        log.info(
            f"{settings.vectors} has {len(set(ids) - {0}):,} of the {len(vocabulary):,} terms."
        )
    ids, found = ids[ids > 0], found[ids > 0]
    if len(ids) > 1:
        found = found - found.mean(axis=0)
        vectors[ids] = found / found.std(axis=1, keepdims=True).clip(1e-9)
    return vectors


def load_vectors(path: str) -> Any:
    """A file in Word2vec's text or binary (.bin) format, or GloVe's, which has no header."""
    from gensim.models import KeyedVectors

    has_header = len(_first_line(path)) == 2
    try:
        return KeyedVectors.load_word2vec_format(
            Path(path).resolve(),  # so that gensim never takes it for a URL
            binary=".bin" in Path(path).suffixes,
            no_header=not has_header,
            limit=None if has_header else sum(not line.isspace() for line in _lines(path)),
            unicode_errors="replace",
        )
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} is not a Word2vec or GloVe file: {error}") from error


def width_of(path: str) -> int:
    """The width of the vectors in a file."""
    fields = _first_line(path)
    return int(fields[1]) if len(fields) == 2 and fields[1].isdigit() else len(fields) - 1


def _first_line(path: str) -> list[bytes]:
    if len(fields := next(_lines(path), b"").split()) < 2:
        raise InputError(f"{path} is not a Word2vec or GloVe file: its first line has no numbers.")
    return fields


def _lines(path: str) -> Iterator[bytes]:
    from gensim.utils import open as open_compressed

    if not Path(path).is_file():
        raise InputError(f"Setting vectors={path!r}: give word2vec, random, or a vectors file.")
    with open_compressed(Path(path).resolve(), "rb") as file:
        yield from iter(lambda: file.readline(1 << 20), b"")


def _train(
    corpus: Corpus, vocabulary: Vocabulary, settings: VectorSettings, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    from gensim.models import Word2Vec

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
