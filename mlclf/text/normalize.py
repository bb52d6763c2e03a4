"""Folding text to one plain form: lower case, half width, simplified, without accents."""

import functools
import re
import threading
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import opencc

from mlclf.kernels import tokens
from mlclf.text.privacy import hide_details

_HAN = re.compile("[\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]")
_IGNORED = re.compile("[\u0300-\u036f\ufe00-\ufe0f]")  # accents and variation selectors
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")

# What each code point folds to, filled in as code points are met.
_FOLDS = np.zeros((0x110000, 4), np.uint32)
_FILLING = threading.Lock()


class Folded(NamedTuple):
    codes: np.ndarray  # code points with their kinds; a space closes each text
    offsets: np.ndarray  # where each text starts in `codes`, and where the last one ends
    origins: np.ndarray  # each code point's position in its raw text, if asked for


def fold(texts: Sequence[str], hide: bool = False, trace: bool = False) -> Folded:
    """Fold the texts, hiding personal details if told to, and tracing origins if told to."""
    raw = _code_points("\n".join([*texts, ""]))
    raw_offsets = np.zeros(len(texts) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1, out=raw_offsets[1:])
    # The patterns would cost more than all the rest, so they see only the texts they may match.
    for text in np.flatnonzero(tokens.may_hold_details(raw, raw_offsets)).tolist() if hide else ():
        raw[raw_offsets[text] : raw_offsets[text + 1] - 1] = _code_points(hide_details(texts[text]))
    size, incomplete = tokens.measure(raw, _FOLDS)
    if incomplete:
        _learn(raw)
        size, _ = tokens.measure(raw, _FOLDS)
    codes, origins = np.empty(size, np.uint32), np.empty(size if trace else 0, np.uint32)
    offsets = tokens.fold(raw, raw_offsets, _FOLDS, codes, origins)
    return Folded(codes[: offsets[-1]], offsets, origins[: offsets[-1]])


def spell(codes: np.ndarray) -> str:
    """Folded code points as a string."""
    return (codes & np.uint32((1 << tokens.KIND_SHIFT) - 1)).tobytes().decode("utf-32-le")


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(bytearray(text, "utf-32-le", "surrogatepass"), np.uint32)


def _learn(raw: np.ndarray) -> None:
    with _FILLING:
        met = np.flatnonzero(np.bincount(raw))
        for code in met[_FOLDS[met, 0] == tokens.UNSEEN].tolist():
            plain = _plain(chr(code))
            for column, character in enumerate(plain, 1):
                _FOLDS[code, column] = _kind(character) << tokens.KIND_SHIFT | ord(character)
            _FOLDS[code, 0] = len(plain) + 1  # last, since other threads read it as "ready"


def _plain(character: str) -> str:
    if unicodedata.category(character) in ("Cf", "Cs"):
        return ""
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", character))
    plain = unicodedata.normalize("NFC", bare.casefold()).translate(_PLAIN_QUOTES)
    if _HAN.search(plain):
        plain = _simplifier().convert(plain)
    return plain if len(plain) < _FOLDS.shape[1] else character


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    if character.isspace() or category == "Cc":
        return tokens.SPACE
    if _HAN.match(character):
        return tokens.HAN
    return tokens.LETTER if category[0] in "LNM" else tokens.SYMBOL


@functools.cache
def _simplifier() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")
