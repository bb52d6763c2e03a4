"""Telling a source's format from its content, and opening it as a table.

There is a module for each file format, and one for each tool whose export has a shape of its own.
A tool's `recognise(table, options, labelled)` returns the tool's name if the table is its export.
It then leaves hints on the table, and may add plain columns for what the export nests.
"""

import io
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from mlclf.data.files import Decoder, byte_blocks, display_name, split_lines
from mlclf.data.formats import (
    argilla,
    fasttext,
    jira,
    json_rows,
    label_studio,
    own_sheets,
    prodigy,
    rasa,
    spacy,
)
from mlclf.data.formats.delimited import delimited_table
from mlclf.data.formats.folder import folder_rows
from mlclf.data.formats.frame import frame_table
from mlclf.data.formats.parquet import parquet_rows
from mlclf.data.formats.workbook import workbook_table
from mlclf.data.options import ReadOptions
from mlclf.data.table import Table, peek
from mlclf.errors import InputError

# mlclf's own sheets come first, since they keep the columns of whatever they were made from.
TOOLS = (own_sheets, label_studio, prodigy, argilla, rasa, spacy, jira)


def open_table(source: Any, options: ReadOptions, labelled: bool = False) -> Table:
    """Open a file, "-", a folder or a DataFrame. A `labelled` source cannot be plain lines."""
    table = _open(source, options, labelled)
    if tool := next(filter(None, (t.recognise(table, options, labelled) for t in TOOLS)), None):
        table.details.append(f"from {tool}")
    return table


def _open(source: Any, options: ReadOptions, labelled: bool) -> Table:
    if hasattr(source, "itertuples"):
        return frame_table(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Expected a path or a DataFrame, not {type(source).__name__}.")
    path, name = Path(source), display_name(str(source))
    if str(source) != "-" and path.is_dir():
        return Table(name, "a folder of texts", folder_rows(path, options.encoding))
    blocks = byte_blocks(str(source))
    first = next(blocks, b"")
    blocks = chain([first], blocks)
    if first.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name} is an old or password-protected workbook. Save it as plain xlsx.")
    if first.startswith(b"PK\x03\x04"):
        return workbook_table(name, _in_memory(blocks), options)
    if first.startswith(b"PAR1\x15"):
        plain = path.is_file() and path.suffix.lower() != ".gz"
        return Table(name, "Parquet", parquet_rows(name, path if plain else _in_memory(blocks)))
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
    if suffix in (".yml", ".yaml") or rasa.YAML_START.match(first):
        return rasa.yaml_table(name, "".join(blocks))
    head, lines = peek(split_lines(blocks, name))
    if fasttext.has_labels(head, tabular=suffix in (".csv", ".tsv")):
        return fasttext.fasttext_table(name, lines)
    return delimited_table(name, lines, options, suffix, labelled)
