"""From a path to bytes, text and lines, a block at a time."""

import codecs
import gzip
import io
import re
import sys
import tomllib
import zlib
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from mlclf.data import limits
from mlclf.errors import InputError

BLOCK = 2**18
ENCODINGS = ["utf_8", "utf_16", "gb18030", "big5", "cp1252"]


def display_name(path: Path | str) -> str:
    return "standard input" if str(path) == "-" else str(path)


def byte_blocks(path: Path | str) -> Iterator[bytes]:
    """The bytes of a file, or of standard input for "-", unpacked if they are gzip."""
    named = str(path) != "-"
    if named and not Path(path).exists():
        raise InputError(f"There is no file {path}.")
    with Path(path).open("rb") if named else nullcontext(sys.stdin.buffer) as file:
        blocks = iter(partial(file.read, BLOCK), b"")
        first = next(blocks, b"")
        blocks = chain([first], blocks)
        yield from _gunzip(blocks, display_name(path)) if first[:2] == b"\x1f\x8b" else blocks


class _BlockFile(io.RawIOBase):
    """Blocks as a file that counts the bytes it has taken, which a pipe cannot tell."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self.blocks, self.block, self.taken = blocks, io.BytesIO(), 0

    def read(self, size: int = -1) -> bytes:
        data = self.block.read(size)
        if len(data) < size:
            self.block = io.BytesIO(next(self.blocks, b""))
            data += self.block.read(size - len(data))
        self.taken += len(data)
        return data


def _gunzip(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    packed = _BlockFile(blocks)
    try:
        with gzip.open(packed) as unpacked:
            while block := unpacked.read(BLOCK):
                check_unpacked_size(unpacked.tell(), packed.taken, name)
                yield block
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file: {error}.") from error


def check_unpacked_size(size: int, packed: int, name: str) -> None:
    if size > limits.MAX_UNPACKED:
        raise InputError(f"{name} unpacks to more than {limits.MAX_UNPACKED:,} bytes, the limit.")
    if size > max(limits.ALWAYS_UNPACKED, limits.MAX_GROWTH * packed):
        raise InputError(f"{name} unpacks to over {limits.MAX_GROWTH} times its size, the limit.")


class Decoder:
    """Turns blocks of bytes into text. The first block that is not ASCII settles the encoding."""

    def __init__(self, name: str, encoding: str | None = None) -> None:
        self.name = name
        self.encoding = encoding

    def __str__(self) -> str:
        return codecs.lookup(self.encoding or "utf-8").name.upper()

    def decode(self, blocks: Iterable[bytes]) -> Iterator[str]:
        blocks = iter(blocks)
        for block in blocks:
            if self.encoding or not block.isascii():
                break
            yield block.decode()
        else:
            return
        following = next(blocks, b"")
        block += following
        self.encoding = self.encoding or self._detect(block, whole=len(following) < BLOCK)
        try:
            decoder = codecs.getincrementaldecoder(self.encoding)()
            yield decoder.decode(block).removeprefix("\ufeff")
            yield from map(decoder.decode, blocks)
            yield decoder.decode(b"", final=True)
        except LookupError as error:
            raise InputError(f"Unknown encoding {self.encoding!r}.") from error
        except UnicodeError as error:
            raise self._undecodable(f"is not {self} throughout") from error

    def _detect(self, data: bytes, whole: bool) -> str:
        from charset_normalizer import from_bytes

        if not whole:
            # A sample must end between characters: at an even length, on a byte below "0".
            ends = (end for end in range(len(data), 0, -2) if data[end - 1] < ord("0"))
            data = data[: next(ends, None)]
        # It is judged by a few short stretches, which long runs of ASCII would crowd out.
        data = re.sub(rb"([\t-~]{16})(?:[\t-~]{2})++", rb"\1", data)
        match = from_bytes(data, cp_isolation=ENCODINGS, threshold=1.0).best()
        if match is None:
            raise self._undecodable("is not text in UTF-8, UTF-16, GBK, Big5 or Windows-1252")
        return match.encoding

    def _undecodable(self, fault: str) -> InputError:
        return InputError(f"{self.name} {fault}. Save it as UTF-8, or name its --encoding.")


def split_lines(blocks: Iterable[str], name: str) -> Iterator[str]:
    """Lines with their ends. Only CR and LF end a line, so U+2028 stays inside its text."""
    pending: list[str] = []
    size = 0
    for block in blocks:
        pending.append(block)
        size += len(block)
        if "\n" in block or "\r" in block:
            # The last line may be unfinished, if only by the LF of its CRLF.
            *lines, last = io.StringIO("".join(pending), newline="")
            yield from lines
            pending, size = [last], len(last)
        if size > limits.MAX_LINE:
            raise InputError(
                f"{name} has a line of over {limits.MAX_LINE:,} characters, the limit."
            )
    yield from io.StringIO("".join(pending), newline="")


def read_text(path: Path | str, encoding: str | None = None) -> str:
    """A whole text file, in any usual encoding, with LF line ends."""
    text = "".join(Decoder(display_name(path), encoding).decode(byte_blocks(path)))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: Path | str) -> list[str]:
    """The entries of a word list: its lines, trimmed, without the blank ones."""
    return [entry for line in read_text(path).split("\n") if (entry := line.strip())]


def read_toml(path: Path | str) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # Quoting the line shows what the eye misses, such as a no-break space.
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().split("\n")[-1]
        raise InputError(f"{path} is not valid TOML: {error}, in {line[:100]!r}.") from error
