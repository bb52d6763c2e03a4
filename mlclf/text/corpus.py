"""Texts, cut into terms once and shared by everything that learns from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, Literal, NamedTuple

import numpy as np

from mlclf.kernels import hashing, tokens
from mlclf.settings import Words, setting
from mlclf.text.normalize import fold, spell
from mlclf.text.privacy import name_placeholders
from mlclf.text.segment import join_words

_PIECE = 5  # letters; the first piece of an English word works as its stem
_WHOLE = 1 << 40  # no limit


@dataclass(frozen=True)
class TextSettings:
    segmenter: Annotated[
        Literal["rjieba", "jieba"], setting("jieba itself, or its much faster Rust port")
    ] = "rjieba"
    dictionary: Annotated[Words, setting("words to keep whole: a list, or a file of lines")] = ()
    stop_words: Annotated[Words, setting("words to leave out: a list, or a file of lines")] = ()
    hide_personal: Annotated[
        bool, setting("replace phone numbers, identity numbers and e-mail addresses")
    ] = True
    max_tokens: Annotated[int, setting("tokens read of each text", 1, 10_000_000)] = 20_000


class Terms(NamedTuple):
    """The terms of many texts, end to end."""

    keys: np.ndarray  # a 64-bit hash of each term
    offsets: np.ndarray  # where each text's terms start, and where the last one's end
    starts: np.ndarray  # each term's span among the corpus's code points
    ends: np.ndarray


class Corpus:
    """Texts under these views, each made when first asked for:

    - `words`: Chinese words, runs of letters and digits, and single symbols;
    - `chars`: single Chinese characters and symbols, and other words in pieces of five letters;
    - `word_pairs`, `char_pairs`, `char_triples`: neighbours among those;
    - `subwords`: the letter 3- to 5-grams of words that are not Chinese.
    """

    def __init__(self, texts: Sequence[str], settings: TextSettings, trace: bool = False) -> None:
        self.texts = texts
        self.settings = settings
        self.codes, self.offsets, self._origins = fold(texts, settings.hide_personal, trace)
        self._views: dict[str, Terms] = {}
        if settings.stop_words:
            self._blank_stop_words()

    def __len__(self) -> int:
        return len(self.texts)

    def terms(self, view: str) -> Terms:
        if view not in self._views:
            self._views[view] = Terms(*self._find(view))
        return self._views[view]

    def forget(self, view: str) -> None:
        """Free a view's memory."""
        self._views.pop(view, None)

    def spell(self, view: str, positions: np.ndarray) -> list[str]:
        """The terms at these positions of a view, in their folded form."""
        terms = self.terms(view)
        spans = zip(terms.starts[positions].tolist(), terms.ends[positions].tolist(), strict=True)
        return [name_placeholders(spell(self.codes[start:end])) for start, end in spans]

    def raw_spans(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Spans of code points as spans of their raw texts. The corpus must be traced."""
        first = self._origins[starts].astype(np.int64)
        return first, np.maximum(self._origins[ends], first + 1)

    def count_cut(self) -> int:
        """How many texts run past `max_tokens` in a view that has been read."""
        cut = np.zeros(len(self), bool)
        for view in self._views.keys() & {"words", "chars"}:
            terms = self._views[view]
            full = np.flatnonzero(np.diff(terms.offsets) == self.settings.max_tokens)
            cut[full] |= terms.ends[terms.offsets[full + 1] - 1] < self.offsets[full + 1] - 1
        return int(cut.sum())

    @cached_property
    def chinese_share(self) -> float:
        """The share of Chinese among the characters and the words of other scripts."""
        sample = self.codes[:: max(1, len(self.codes) // 100_000)]
        kinds = np.bincount(sample >> tokens.KIND_SHIFT, minlength=tokens.SYMBOL + 1)
        return float(kinds[tokens.HAN] / max(kinds[tokens.HAN] + kinds[tokens.LETTER] / _PIECE, 1))

    def _find(self, view: str) -> tokens.Found:
        match view:
            case "words":
                return self._cut(self._word_breaks, self.settings.max_tokens)
            case "chars":
                return self._cut(tokens.find_breaks(self.codes, _PIECE), self.settings.max_tokens)
            case "word_pairs":
                return tokens.runs(*self.terms("words"), 2)
            case "char_pairs":
                return tokens.runs(*self.terms("chars"), 2)
            case "char_triples":
                return tokens.runs(*self.terms("chars"), 3)
            case "subwords":
                breaks = tokens.find_breaks(self.codes, _WHOLE)
                _, offsets, starts, ends = self._cut(breaks, self.settings.max_tokens)
                return tokens.subwords(self.codes, offsets, starts, ends, 3, 5)
        raise KeyError(view)

    def _cut(self, breaks: np.ndarray, limit: int) -> tokens.Found:
        return tokens.cut(self.codes, self.offsets, breaks, limit)

    @cached_property
    def _word_breaks(self) -> np.ndarray:
        breaks = tokens.find_breaks(self.codes, _WHOLE)
        join_words(self.codes, self.offsets, self.settings.segmenter, breaks)
        if self.settings.dictionary:
            table, longest = _word_table(self.settings.dictionary)
            tokens.join_entries(self.codes, self.offsets, table, longest, breaks)
        return breaks

    def _blank_stop_words(self) -> None:
        """Turn stop words into spaces, so that no view holds them."""
        keys, _, starts, ends = self._cut(self._word_breaks, _WHOLE)
        stopped = hashing.look_up(_word_table(self.settings.stop_words)[0], keys) > 0
        depth = np.zeros(len(self.codes), np.int8)
        depth[starts[stopped]] += 1
        depth[ends[stopped]] -= 1
        self.codes[depth.cumsum(dtype=np.int8) > 0] = tokens.BLANK


def word_keys(words: Sequence[str]) -> np.ndarray:
    """The key of each word, taken whole; 0 for one that folds to nothing."""
    codes, offsets, _ = fold(words)
    breaks = np.zeros(len(codes), bool)
    breaks[offsets[:-1]] = True
    found, found_offsets, _, _ = tokens.cut(codes, offsets, breaks, 1)
    keys = np.zeros(len(words), np.uint64)
    keys[np.diff(found_offsets) > 0] = found
    return keys


@lru_cache(maxsize=8)
def _word_table(words: tuple[str, ...]) -> tuple[np.ndarray, int]:
    """A hash table of the words, and the length of the longest."""
    longest = int(np.diff(fold(words).offsets).max())
    return hashing.build_table(word_keys(words), len(words)), longest
