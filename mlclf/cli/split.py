"""`mlclf split`: one labelled file into train, dev and test files."""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from typer import Argument, Option

from mlclf.cli.app import command
from mlclf.cli.reading import Reading
from mlclf.errors import InputError

if TYPE_CHECKING:
    from mlclf.data import Records

log = logging.getLogger(__name__)

Format = Literal["jsonl", "csv", "tsv", "xlsx", "parquet"]
PARTS = "train", "dev", "test"
SAME_FORMAT = {"CSV": "csv", "TSV": "tsv", "xlsx": "xlsx"}


@command
def split(
    file: Annotated[str, Argument(help="A labelled file or folder, or - for standard input.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder to write to.")],
    reading: Reading,
    dev: Annotated[float, Option(help="The share of rows for dev; 0 for no such file.")] = 0.1,
    test: Annotated[float, Option(help="The share of rows for test; 0 for no such file.")] = 0.1,
    group_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Keep rows with one value here on one side.")
    ] = None,
    time_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Train on the earliest rows; test on the latest.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="The seed of the shuffle.")] = 0,
    file_format: Annotated[
        Format | None, Option("--format", help="By default that of a table, else jsonl.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier files.")] = False,
) -> None:
    """Split a file into train, dev and test files, keeping all its columns."""
    from mlclf.data import check_rows_output, open_writer, read_records
    from mlclf.data.atomic import replacing
    from mlclf.data.partition import partition

    if not (dev >= 0 and test >= 0 and 0 < dev + test < 1):
        raise InputError(f"--dev {dev} and --test {test} must add up to between 0 and 1.")
    shares = {n: s for n, s in zip(PARTS, (1 - dev - test, dev, test), strict=True) if s}
    # Rows of one text stay together anyway, and merging them would lose their other columns.
    records = read_records(file, replace(reading.options, merge_rows=False))
    suffix = file_format or SAME_FORMAT.get(records.table.form, "jsonl")
    paths = [output / f"{name}.{suffix}" for name in shares]
    stale = _stale_parts(output, paths, file, records)
    if not overwrite and (existing := [path for path in paths + stale if path.exists()]):
        raise InputError(f"{existing[0]} exists. Choose another folder, or pass --overwrite.")
    for path in paths + stale:
        check_rows_output(path, inputs=[file])
    keys = None if time_column else _repeat_keys(records.dataset.texts)
    parts = partition(records, list(shares.values()), seed, group_column, time_column, keys)
    if not reading.options.label_names:
        _spell_out_labels(records)
    columns, rows = _named_rows(records)
    numbers = [part.tolist() for part in parts]
    numbers[0] += range(len(records.rows), len(rows))  # rows not labelled yet go with training
    with replacing(output, stale) as drafts:
        for path, own in zip(paths, numbers, strict=True):
            with open_writer(drafts / path.name, columns) as writer:
                writer.write([rows[row] for row in own])
    for path in stale:
        log.info(f"Removed {path}, a part of an earlier split of these rows.")
    _report(records, paths, parts)


def _repeat_keys(texts: list[str]) -> list[int]:
    """Equal for texts that a model cannot tell apart, once they are folded and masked."""
    from mlclf.text.corpus import Corpus, TextSettings

    return Corpus(texts, TextSettings()).fingerprints().tolist()


def _stale_parts(folder: Path, paths: list[Path], source: str, records: "Records") -> list[Path]:
    """Earlier parts that this split would not replace, and whose rows it would repeat.

    A file of other texts, such as an official test set, is no part and is left alone.
    """
    from mlclf.data import ReadOptions
    from mlclf.data.read import open_texts, row_texts

    texts = {*records.dataset.texts, *records.dataset.unlabelled}

    def repeats_rows(path: Path) -> bool:
        try:
            table, columns = open_texts(path, ReadOptions(remembered=records.dataset.layout))
            own = row_texts(list(table.rows), columns, table)
        except InputError:
            return False
        return 2 * sum(text in texts for text in own) >= len(own)

    others = (folder / f"{name}.{suffix}" for name in PARTS for suffix in get_args(Format))
    others = (path for path in others if path.is_file() and path not in paths)
    return [p for p in others if p.resolve() != Path(source).resolve() and repeats_rows(p)]


def _spell_out_labels(records: "Records") -> None:
    """Write a list where it took the whole file to read a cell, as with a blank or a slip.

    A part has less evidence, and could be read another way.
    """
    from mlclf.data.labels import clean_labels
    from mlclf.data.separators import SPELLED, splitter

    data, (column, *others) = records.dataset, records.label_columns
    if others or data.asked or not data.layout:
        return
    separator = data.layout.label_separator or ""
    cut = splitter([SPELLED.get(separator, separator)]).split
    for row, labels in zip(records.rows, data.labels, strict=True):
        cell = row.get(column)
        if not isinstance(cell, str) or cell.startswith(("[", "(", "{")):
            continue
        if not labels or clean_labels(cut(cell)) != labels:
            row[column] = json.dumps(labels, ensure_ascii=False)


def _named_rows(records: "Records") -> tuple[list[str], list[dict[str, Any]]]:
    """The columns and rows to write. A file without a header gets one that says what was found.

    The rows that are not labelled yet come last, with "?" for their labels, so that they are not
    taken to have none.
    """
    table = records.table
    unknown = {column: "?" for column in records.label_columns if column in table.columns}
    rows = records.rows + [row | unknown for row in records.unlabelled_rows]
    if table.named or len(records.text_columns + records.label_columns) > 2:
        return table.columns, rows
    text, label = records.text_columns[0], records.label_columns[0]
    names = {column: column for column in table.columns} | {text: "text", label: "labels"}
    rows = [{names[column]: cell for column, cell in row.items()} for row in rows]
    for row, labels in zip(rows, records.dataset.labels, strict=False):
        row["labels"] = labels
    return list(names.values()), rows


def _report(records: "Records", paths: list[Path], parts: list[Any]) -> None:
    from mlclf.data import printable
    from mlclf.data.summary import overlap

    train, *held = sets = [records.dataset.take(part.tolist()) for part in parts]
    for path, data in zip(paths, sets, strict=True):
        share = len(data) / len(records.dataset)
        print(f"{path}: {len(data):,} rows ({share:.1%}), {len(data.classes):,} labels")
    if train.unlabelled:
        log.info(f"{paths[0]} ends with {len(train.unlabelled):,} more rows, not labelled yet.")
    for path, data in zip(paths[1:], held, strict=True):
        shared = overlap(train, data)
        if shared["shared_rows"]:
            log.info(f"Rows of {path} whose text is also in training: {shared['shared_rows']:,}.")
        if new := shared["new_labels"]:
            log.info(f"Labels of {path} that training lacks: {printable(', '.join(new))}.")
