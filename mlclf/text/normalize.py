"""Folding texts into one array of plain code points."""

import functools
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlclf.kernels import tokens
from mlclf.text.folding import Folding, code_points
from mlclf.text.privacy import hide_details

_LONGEST = 3  # code points; a character that would fold to more stays as it is
_FILLING = threading.Lock()


class Folded(NamedTuple):
    codes: np.ndarray  # code points with their kinds; a space closes each text
    offsets: np.ndarray  # where each text starts in `codes`, and where the last one ends
    origins: np.ndarray  # each code point's position in its raw text, if asked for


def fold(
    texts: Sequence[str], hide: bool = False, trace: bool = False, folding: Folding | None = None
) -> Folded:
    """Fold the texts, hiding personal details if told to, and tracing origins if told to."""
    folding = folding or Folding.current()
    raw = code_points("\n".join([*texts, ""]))
    raw_offsets = np.zeros(len(texts) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1, out=raw_offsets[1:])
    # The patterns would cost more than all the rest, so they see only the texts they may match.
    for text in np.flatnonzero(tokens.may_hold_details(raw, raw_offsets)).tolist() if hide else ():
        hidden = hide_details(texts[text], folding.version)
        raw[raw_offsets[text] : raw_offsets[text + 1] - 1] = code_points(hidden)
    folds = _folds(folding)
    size, incomplete = tokens.measure(raw, folds)
    if incomplete:
        _fill(folds, raw, folding)
        size, _ = tokens.measure(raw, folds)
    codes, origins = np.empty(size, np.uint32), np.empty(size if trace else 0, np.uint32)
    offsets = tokens.fold(raw, raw_offsets, folds, codes, origins)
    return Folded(codes[: offsets[-1]], offsets, origins[: offsets[-1]])


def spell(codes: np.ndarray) -> str:
    """Folded code points as a string."""
    return (codes & np.uint32((1 << tokens.KIND_SHIFT) - 1)).tobytes().decode("utf-32-le")


@functools.lru_cache(maxsize=8)
def _folds(folding: Folding) -> np.ndarray:
    """What each code point folds to, filled in as code points are met."""
    return np.zeros((0x110000, 1 + _LONGEST), np.uint32)


def _fill(folds: np.ndarray, raw: np.ndarray, folding: Folding) -> None:
    with _FILLING:
        met = np.flatnonzero(np.bincount(raw))
        for code in met[folds[met, 0] == tokens.UNSEEN].tolist():
            plain = folding.plain(chr(code))
            plain = plain if len(plain) <= _LONGEST else chr(code)
            for column, character in enumerate(plain, 1):
                folds[code, column] = folding.kind(character) << tokens.KIND_SHIFT | ord(character)
            folds[code, 0] = len(plain) + 1  # last, since other threads read it as "ready"
