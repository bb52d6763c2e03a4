"""How a model folds text. It is data, so that a stored model reads text as it did in training."""

import functools
import re
import unicodedata
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from mlclf.errors import InputError
from mlclf.kernels import tokens
from mlclf.text import scripts

# 1: model format 1. 2: Thai and its like go by the character, and the mask knows more formats.
VERSION = 2

_HAN = re.compile(f"[{scripts.HAN}]")
_UNSPACED = re.compile(f"[{scripts.UNSPACED}]")
_IGNORED = re.compile("[\u0300-\u036f\ufe00-\ufe0f]")  # accents and variation selectors
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")


@dataclass(frozen=True)
class Folding:
    """All that differs between releases in how raw text becomes code points."""

    version: int  # of the rules here and in `privacy`
    # OpenCC's table, character for character. Its releases disagree on about a thousand.
    traditional: str = field(repr=False)
    simplified: str = field(repr=False)

    @classmethod
    def current(cls) -> Self:
        """Today's rules, with the table of the OpenCC that is installed."""
        return cls(VERSION, *_opencc_table())

    @classmethod
    def of_format_1(cls) -> Self:
        """Format 1 recorded no table: its models fold with whichever OpenCC is installed."""
        return replace(cls.current(), version=1)

    def arrays(self) -> dict[str, np.ndarray]:
        # Both rows mostly rise, so their steps are small, and compress well byte plane by plane.
        table = np.stack([code_points(self.traditional), code_points(self.simplified)])
        steps = np.diff(table, prepend=np.uint32(0)).astype("<u4")
        planes = steps.view(np.uint8).reshape(-1, 4).T.tobytes()
        return {
            "version": np.array([self.version], np.int32),
            "table": np.frombuffer(zlib.compress(planes, 9), np.uint8),
        }

    @classmethod
    def restore(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The folding that gave these `arrays`."""
        version = int(arrays["version"][0])
        if version > VERSION:
            raise InputError(
                f"This model folds text by rules of version {version}, from a newer mlclf; "
                f"this one knows up to {VERSION}."
            )
        try:
            planes = np.frombuffer(zlib.decompress(arrays["table"].tobytes()), np.uint8)
        except zlib.error as error:
            raise ValueError("its folding table cannot be read") from error
        steps = planes.reshape(4, -1).T.copy().view("<u4").reshape(2, -1)
        table = steps.cumsum(axis=1, dtype=np.uint32)
        return cls(version, *(row.tobytes().decode("utf-32-le") for row in table))

    def plain(self, character: str) -> str:
        """What a character folds to: lower case, half width, simplified, without accents."""
        if unicodedata.category(character) in ("Cf", "Cs"):
            return ""
        bare = _IGNORED.sub("", unicodedata.normalize("NFKD", character))
        return unicodedata.normalize("NFC", bare.casefold()).translate(self._replacements)

    def kind(self, character: str) -> int:
        """The kind of a folded character, which says how it joins its neighbours in a term."""
        category = unicodedata.category(character)
        if character.isspace() or category == "Cc":
            return tokens.SPACE
        if _HAN.match(character):
            return tokens.HAN
        if self.version > 1 and category[0] in "LM" and _UNSPACED.match(character):
            return tokens.HAN
        return tokens.LETTER if category[0] in "LNM" else tokens.SYMBOL

    @functools.cached_property
    def _replacements(self) -> dict[int, int]:
        return str.maketrans(self.traditional, self.simplified) | _PLAIN_QUOTES


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(bytearray(text, "utf-32-le", "surrogatepass"), np.uint32)


@functools.cache
def _opencc_table() -> tuple[str, str]:
    """The characters that OpenCC simplifies when they stand alone, and what they become."""
    import opencc

    everything = np.arange(scripts.FIRST_HAN, scripts.LAST_HAN + 1, dtype=np.uint32)
    han = _HAN.findall(everything.tobytes().decode("utf-32-le", "ignore"))
    # Compatibility ideographs never reach the table: normalising replaces them first.
    han = [character for character in han if unicodedata.is_normalized("NFKD", character)]
    converted = opencc.OpenCC("t2s").convert("\n".join(han)).split("\n")
    changes = {old: new for old, new in zip(han, converted, strict=True) if old != new}
    return "".join(changes), "".join(changes.values())
