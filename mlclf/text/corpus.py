"""Texts, cut into terms once and shared by everything that learns from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple

import numpy as np

from mlclf.data.row_text import part_span
from mlclf.kernels import hashing, tokens
from mlclf.settings import setting
from mlclf.text.folding import Folding
from mlclf.text.normalize import Folded, fold, spell
from mlclf.text.privacy import MARGIN, name_placeholders
from mlclf.text.segment import join_words
from mlclf.text.word_lists import Words

PART = ":"
_PIECE = 5  # letters; the first piece of an English word works as its stem
_MOST_CHARACTERS = 20_000_000
_TINY = 300  # characters
_HUGE = 50_000  # characters, past which it pays to find where `max_tokens` ends a text
_LISTED_EACH = 100  # characters of a word list that cost as much as one of a text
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
    - `subwords`: the letter 3- to 5-grams of words that are not Chinese;
    - `0:words` and the like: the terms of a view that stand in one text column, such as a title.

    Thai and the other scripts without spaces are read as Chinese is, and each character is a word.
    """

    def __init__(
        self,
        texts: Sequence[str],
        settings: TextSettings,
        trace: bool = False,
        folding: Folding | None = None,
    ) -> None:
        self.texts = texts
        self.settings = settings
        self.folding = folding or Folding.current()
        self._trace = trace
        self._views: dict[str, Terms] = {}
        self._is_cut = np.zeros(len(texts), bool)

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def codes(self) -> np.ndarray:
        return self._read[0].codes

    @property
    def offsets(self) -> np.ndarray:
        return self._read[0].offsets

    @cached_property
    def stride(self) -> int:
        """Taking one text in so many gives a sample that fits in memory in all its views."""
        return 1 + sum(map(len, self.texts)) // _MOST_CHARACTERS

    @property
    def is_cut(self) -> np.ndarray:
        """For each text, whether it runs past `max_tokens` in a view that has been read."""
        return self._is_cut.copy()

    @property
    def is_tiny(self) -> bool:
        """Whether plain Python would score it in less time than numba takes to start."""
        listed = sum(map(len, self.settings.dictionary + self.settings.stop_words))
        return sum(len(text) + 1 for text in self.texts) + listed / _LISTED_EACH <= _TINY

    def like(self, texts: Sequence[str]) -> "Corpus":
        """Other texts, read as these are."""
        return Corpus(texts, self.settings, self._trace, self.folding)

    def take(self, rows: Sequence[int] | np.ndarray) -> "Corpus":
        """The texts at these positions."""
        return self.like([self.texts[row] for row in rows])

    def sample_rows(self, seed: int, most: int | None = None) -> np.ndarray:
        """Random rows, in order: as many as fit in memory in all their views, up to `most`."""
        size = min(-(-len(self) // self.stride), len(self) if most is None else most)
        return np.sort(np.random.default_rng(seed).choice(len(self), size, replace=False))

    def fingerprints(self) -> np.ndarray:
        """A 64-bit hash of each text, equal for texts that are equal after folding and masking."""
        hide = self.settings.hide_personal
        return np.concatenate(
            [_whole_keys(fold(part.texts, hide, folding=self.folding)) for part in self.parts()]
        )

    def parts(self) -> Iterator["Corpus"]:
        """Itself; or if it is too large to hold in its views, one short-lived piece at a time."""
        if self.stride == 1:
            yield self
            return
        size = 1 + len(self) // (10 * self.stride)
        for start in range(0, len(self), size):
            part = self.like(self.texts[start : start + size])
            yield part
            self._is_cut[start + np.flatnonzero(part._is_cut)] = True

    def terms(self, view: str) -> Terms:
        if view not in self._views:
            self._views[view] = Terms(*self._find(view))
        return self._views[view]

    def spell(self, view: str, positions: np.ndarray) -> list[str]:
        """The terms at these positions of a view, in their folded form."""
        terms = self.terms(view)
        spans = zip(terms.starts[positions].tolist(), terms.ends[positions].tolist(), strict=True)
        return [name_placeholders(spell(self.codes[start:end])) for start, end in spans]

    def folded_texts(self) -> list[str]:
        """Each text as every view reads it: folded, with personal details and stop words hidden."""
        whole = spell(self.codes)
        return [whole[start : end - 1] for start, end in pairwise(self.offsets.tolist())]

    def raw_spans(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Spans of code points as spans of their raw texts. The corpus must be traced."""
        origins = self._read[0].origins
        first = origins[starts].astype(np.int64)
        return first, np.maximum(origins[ends], first + 1)

    def count_cut(self) -> int:
        """How many texts run past `max_tokens` in a view that has been read."""
        return int(self._is_cut.sum())

    def chinese_share(self) -> float:
        """The share of Chinese among the characters and the words of other scripts."""
        kinds = np.bincount(self.codes >> tokens.KIND_SHIFT, minlength=tokens.SYMBOL + 1)
        return float(kinds[tokens.HAN] / max(kinds[tokens.HAN] + kinds[tokens.LETTER] / _PIECE, 1))

    def _find(self, view: str) -> tokens.Found:
        if PART in view:
            part, _, whole = view.partition(PART)
            return self._within(int(part), self.terms(whole))
        match view:
            case "words":
                folded, breaks = self._read
                return self._cut(self._word_breaks(folded) if breaks is None else breaks)
            case "chars":
                return self._cut(tokens.find_breaks(self.codes, _PIECE))
            case "word_pairs":
                return tokens.runs(*self.terms("words"), 2)
            case "char_pairs":
                return tokens.runs(*self.terms("chars"), 2)
            case "char_triples":
                return tokens.runs(*self.terms("chars"), 3)
            case "subwords":
                breaks = tokens.find_breaks(self.codes, _WHOLE)
                _, offsets, starts, ends = self._cut(breaks)
                return tokens.subwords(self.codes, offsets, starts, ends, 3, 5)
        raise KeyError(view)

    def _within(self, part: int, terms: Terms) -> tokens.Found:
        spans = np.array([part_span(text, part) for text in self.texts]).reshape(-1, 2)
        start, end = spans.repeat(np.diff(terms.offsets), axis=0).T
        kept = (start <= self._origins[terms.starts]) & (self._origins[terms.ends - 1] < end)
        offsets = np.concatenate([[0], kept.cumsum()])[terms.offsets]
        return terms.keys[kept], offsets, terms.starts[kept], terms.ends[kept]

    @cached_property
    def _origins(self) -> np.ndarray:
        if self._trace:
            return self._read[0].origins
        return fold(self._heads(), self.settings.hide_personal, True, self.folding).origins

    def _cut(self, breaks: np.ndarray) -> tokens.Found:
        limit = self.settings.max_tokens
        _, offsets, _, ends = found = tokens.cut(self.codes, self.offsets, breaks, limit)
        full = np.flatnonzero(np.diff(offsets) == limit)
        self._is_cut[full[ends[offsets[full + 1] - 1] < self.offsets[full + 1] - 1]] = True
        return found

    @cached_property
    def _read(self) -> tuple[Folded, np.ndarray | None]:
        """The folded texts, stop words turned to spaces, and the word breaks if that took them."""
        folded = fold(self._heads(), self.settings.hide_personal, self._trace, self.folding)
        if not self.settings.stop_words:
            return folded, None
        breaks = self._word_breaks(folded)
        keys, _, starts, ends = tokens.cut(folded.codes, folded.offsets, breaks, _WHOLE)
        table, _ = _word_table(self.settings.stop_words, self.folding)
        stopped = hashing.look_up(table, keys) > 0
        depth = np.zeros(len(folded.codes), np.int8)
        depth[starts[stopped]] += 1
        depth[ends[stopped]] -= 1
        folded.codes[depth.cumsum(dtype=np.int8) > 0] = tokens.BLANK
        return folded, breaks

    def _heads(self) -> Sequence[str]:
        """The texts, less what no view reaches, so that memory does not follow their length."""
        if max(map(len, self.texts), default=0) <= 2 * _HUGE:
            return self.texts
        return list(map(self._head, self.texts))

    def _head(self, text: str) -> str:
        size = _HUGE
        while 2 * size < len(text):
            start = self.like([text[:size]])
            start.terms("words")  # the view that reads farthest
            if start.count_cut():
                return text[: size + MARGIN]
            size *= 2
        return text

    def _word_breaks(self, folded: Folded) -> np.ndarray:
        breaks = tokens.find_breaks(folded.codes, _WHOLE)
        join_words(folded.codes, folded.offsets, self.settings.segmenter, breaks)
        if self.settings.dictionary:
            table, longest = _word_table(self.settings.dictionary, self.folding)
            tokens.join_entries(folded.codes, folded.offsets, table, longest, breaks)
        return breaks


def word_keys(words: Sequence[str], folding: Folding | None = None) -> np.ndarray:
    """The key of each word, taken whole; 0 for one that folds to nothing."""
    return _whole_keys(fold(words, folding=folding))


def _whole_keys(folded: Folded) -> np.ndarray:
    codes, offsets, _ = folded
    breaks = np.zeros(len(codes), bool)
    breaks[offsets[:-1]] = True
    found, found_offsets, _, _ = tokens.cut(codes, offsets, breaks, 1)
    keys = np.zeros(len(offsets) - 1, np.uint64)
    keys[np.diff(found_offsets) > 0] = found
    return keys


@lru_cache(maxsize=8)
def _word_table(words: tuple[str, ...], folding: Folding) -> tuple[np.ndarray, int]:
    """A hash table of the words, and the length of the longest."""
    folded = fold(words, folding=folding)
    return hashing.build_table(_whole_keys(folded), len(words)), int(np.diff(folded.offsets).max())
