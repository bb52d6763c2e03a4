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
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import Any

from mlclf.data import input_limits
from mlclf.errors import InputError

BLOCK = 2**18
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "gb18030", "big5", "cp1252"]
SAMPLE_LINES = 30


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
    if size > input_limits.MAX_UNPACKED:
        raise InputError(
            f"{name} unpacks to more than {input_limits.MAX_UNPACKED:,} bytes, the limit."
        )
    if size > max(input_limits.ALWAYS_UNPACKED, input_limits.MAX_GROWTH * packed):
        raise InputError(
            f"{name} unpacks to over {input_limits.MAX_GROWTH} times its size, the limit."
        )


class Decoder:
    """Turns blocks of bytes into text. The first lines that are not ASCII settle the encoding."""

    def __init__(self, name: str, encoding: str | None = None) -> None:
        self.name = name
        self.encoding = encoding

    def __str__(self) -> str:
        return codecs.lookup(self.encoding or "utf-8").name.upper().removesuffix("-SIG")

    def decode(self, blocks: Iterable[bytes]) -> Iterator[str]:
        line = 1
        try:
            for text in self._decode(iter(blocks)):
                line += text.count("\n")
                yield text
        except LookupError as error:
            raise InputError(f"Unknown encoding {self.encoding!r}.") from error
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].count(b"\n")
            raise InputError(
                f"{self.name}, line {line}: a byte here is not text in {self}. "
                "Save the file as UTF-8, or name its --encoding."
            ) from error

    def _decode(self, blocks: Iterator[bytes]) -> Iterator[str]:
        for block in blocks:
            if self.encoding or not block.isascii():
                break
            yield block.decode()
        else:
            return
        block += next(blocks, b"")
        self.encoding = self.encoding or _detect(block)
        decoder = codecs.getincrementaldecoder(self.encoding)()
        yield decoder.decode(block).removeprefix("\ufeff")
        yield from map(decoder.decode, blocks)
        yield decoder.decode(b"", final=True)


def _detect(data: bytes) -> str:
    import chardet

    lines = islice(filterfalse(bytes.isascii, io.BytesIO(data)), SAMPLE_LINES)
    # A JSON array may be one long line, of which chardet would read only the start.
    found = chardet.detect(
        b"".join(lines), max_bytes=len(data), include_encodings=ENCODINGS, no_match_encoding=None
    )
    return found["encoding"] or "utf-8"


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
        if size > input_limits.MAX_LINE:
            raise InputError(
                f"{name} has a line of over {input_limits.MAX_LINE:,} characters, the limit."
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
