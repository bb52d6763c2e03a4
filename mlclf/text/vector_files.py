"""Files of word vectors: Word2vec's text and binary (.bin) formats, and GloVe's, with no header.

Published files hold repeated, blank and two-word tokens, and may be larger than memory. gensim's
reader copes with none of these.
"""

import codecs
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np

from mlclf.errors import InputError

_CHUNK = 10_000  # words
_LONGEST_LINE = 1 << 20  # bytes
_LINES_FOR_WIDTH = 20

Entries = Iterator[tuple[bytes, np.ndarray]]


def read_vectors(path: str) -> Iterator[tuple[list[str], np.ndarray]]:
    """The file's words and their vectors, in its order, a chunk at a time."""
    count, width = _shape(path)
    entries = _binary(path, count or 0, width) if _is_binary(path) else _text(path, count, width)
    while chunk := list(islice(entries, _CHUNK)):
        words = [word.decode(errors="replace") for word, _ in chunk]
        vectors = np.stack([vector for _, vector in chunk])
        if not (finite := np.isfinite(vectors).all(axis=1)).all():
            raise _refusal(path, f"the vector of {words[finite.argmin()]!r} is not finite")
        yield words, vectors


def width_of(path: str) -> int:
    """The width of the vectors in a file."""
    return _shape(path)[1]


def _shape(path: str) -> tuple[int | None, int]:
    """How many words the header promises, if there is one, and the vectors' width."""
    rows = [line.split() for _, line in islice(_lines(path), _LINES_FOR_WIDTH)]
    count = width = None
    if rows and len(rows[0]) == 2 and all(map(bytes.isdigit, rows[0])):
        count, width = map(int, rows.pop(0))
    if _is_binary(path):
        if not (count and width):
            raise _refusal(path, "it does not start with its number of words and their width")
        return count, width
    # A token may be a number, or end in one, so the commonest run of numbers is the width.
    runs = [_count_numbers(fields[1:]) for fields in rows]
    usual = max(runs, key=runs.count, default=0)
    if not usual:
        raise _refusal(path, "it has no vectors")
    if width is not None and width not in runs:
        raise _refusal(path, f"its vectors are {usual} wide, but its header says {width}")
    return count, width or usual


def _count_numbers(fields: list[bytes]) -> int:
    """How many of the last fields are numbers."""
    for count, field in enumerate(reversed(fields)):
        try:
            float(field)
        except ValueError:
            return count
    return len(fields)


def _text(path: str, count: int | None, width: int) -> Entries:
    for number, line in islice(_lines(path), count is not None, None):
        fields = line.rsplit(None, width)
        word = fields.pop(0) if len(fields) > width else b""
        try:
            yield word, np.array(fields, np.float32).reshape(width)
        except ValueError:
            raise _refusal(path, f"line {number:,} is not a word and {width} numbers") from None


def _binary(path: str, count: int, width: int) -> Entries:
    with _open(path) as file:
        file.readline()
        for number in range(1, count + 1):
            word = bytearray()
            while (byte := file.read(1)) not in b" " and len(word) < _LONGEST_LINE:
                word += byte
            if len(vector := file.read(4 * width)) < 4 * width:
                raise _refusal(path, f"it ends at word {number:,} of {count:,}")
            yield bytes(word.lstrip(b"\n")), np.frombuffer(vector, "<f4")


def _lines(path: str) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, with their numbers."""
    # As text, any line ending serves; as bytes again, a no-break space is no gap between fields.
    with _open(path) as file, io.TextIOWrapper(file, "latin-1") as text:
        for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), 1):
            if raw := line.encode("latin-1").removeprefix(codecs.BOM_UTF8).rstrip():
                yield number, raw


@contextmanager
def _open(path: str) -> Iterator[BinaryIO]:
    from smart_open import open as open_compressed

    if not Path(path).is_file():
        raise InputError(f"Setting vectors={path!r}: give word2vec, random, or a vectors file.")
    try:
        with open_compressed(Path(path).resolve(), "rb") as file:  # resolved, so never a URL
            yield file
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read the vectors in {path}: {error}") from error


def _is_binary(path: str) -> bool:
    return ".bin" in Path(path).suffixes


def _refusal(path: str, reason: str) -> InputError:
    return InputError(f"{path} is not a Word2vec or GloVe file: {reason}.")
