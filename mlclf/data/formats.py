"""Telling a source's format from its content, and opening it as a table."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from mlclf.data import json_rows
from mlclf.data.delimited import delimited_table
from mlclf.data.files import Decoder, byte_blocks, display_name, read_text, split_lines
from mlclf.data.options import ReadOptions
from mlclf.data.table import Row, Table, peek
from mlclf.data.workbook import workbook_table
from mlclf.errors import InputError, import_extra

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__([^\s,]+)[ ,]*")
CLUTTER = re.compile(r"(^|/)(\.|__MACOSX|Thumbs\.db|desktop\.ini)")


def open_table(source: Any, options: ReadOptions, labelled: bool = False) -> Table:
    """Open a file, "-", a folder or a DataFrame. A `labelled` source cannot be plain lines."""
    if hasattr(source, "itertuples"):
        return _frame_table(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Expected a path or a DataFrame, not {type(source).__name__}.")
    path, name = Path(source), display_name(str(source))
    if str(source) != "-" and path.is_dir():
        return Table(name, "a folder of texts", _folder_rows(path, options.encoding))
    blocks = byte_blocks(str(source))
    first = next(blocks, b"")
    blocks = chain([first], blocks)
    if first.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name} is an old or password-protected workbook. Save it as plain xlsx.")
    if first.startswith(b"PK\x03\x04"):
        return workbook_table(name, _in_memory(blocks), options)
    if first.startswith(b"PAR1\x15"):
        plain = path.is_file() and path.suffix.lower() != ".gz"
        return Table(name, "Parquet", _parquet_rows(name, path if plain else _in_memory(blocks)))
    decoder = Decoder(name, options.encoding)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    table = _text_table(name, decoder.decode(blocks), options, suffix, labelled)
    table.details.insert(0, decoder)
    return table


def _in_memory(blocks: Iterable[bytes]) -> BinaryIO:
    return io.BytesIO(b"".join(blocks))


def _text_table(
    name: str, blocks: Iterator[str], options: ReadOptions, suffix: str, labelled: bool
) -> Table:
    first = next(blocks, "")
    blocks = chain([first], blocks)
    if options.delimiter:
        return delimited_table(name, split_lines(blocks, name), options, suffix, labelled)
    if suffix in (".json", ".jsonl", ".ndjson") or json_rows.START.match(first):
        return json_rows.json_table(name, blocks)
    head, lines = peek(split_lines(blocks, name))
    marked = [bool(FASTTEXT_LABEL.search(line)) for line in head if line.strip()]
    # In a table whose cells carry the prefix, the header does not.
    if any(marked) and (marked[0] or suffix not in (".csv", ".tsv")):
        return Table(name, "fastText", map(_fasttext_row, filter(str.strip, lines)))
    return delimited_table(name, lines, options, suffix, labelled)


def _fasttext_row(line: str) -> Row:
    pieces = FASTTEXT_LABEL.split(line)
    return {"text": "".join(pieces[::2]).strip(), "labels": pieces[1::2]}


def _folder_rows(folder: Path, encoding: str | None) -> Iterator[Row]:
    """Each file is a text, and the folder that holds it is its label."""
    paths = (
        (Path(parent) / file).relative_to(folder)
        for parent, _, files in os.walk(folder, followlinks=True)
        for file in files
    )
    files = sorted(path.as_posix() for path in paths if not CLUTTER.search(path.as_posix()))
    # Loose files beside the class folders are notes, such as a README.
    for file in [file for file in files if "/" in file] or files:
        try:
            name = os.fsencode(file).decode()  # the same under any locale
        except UnicodeError:
            raise InputError(f"The name {file!a} in {folder} is not UTF-8. Rename it.") from None
        row: Row = {"file": name, "text": read_text(folder / file, encoding)}
        yield row | {"labels": [name.rpartition("/")[0]]} if "/" in name else row


def _parquet_rows(name: str, file: Path | BinaryIO) -> Iterator[Row]:
    arrow, parquet = import_extra("pyarrow", "parquet"), import_extra("pyarrow.parquet", "parquet")
    try:
        for batch in parquet.ParquetFile(file).iter_batches(4096):
            yield from batch.to_pylist()
    except arrow.ArrowException as error:
        raise InputError(f"{name} is a damaged Parquet file: {error}") from error


def _frame_table(frame: Any) -> Table:
    columns = list(map(str, frame.columns))
    if len(set(columns)) < len(columns):
        raise InputError(f"The DataFrame repeats a column name: {', '.join(columns)}.")
    values = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    rows = (dict(zip(columns, row, strict=True)) for row in values)
    named = any(isinstance(column, str) for column in frame.columns)
    return Table("the DataFrame", "a table", rows, columns, named)
