"""`mlclf split`: one labelled file into train, dev and test files."""

import logging
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from mlclf.cli.app import command
from mlclf.cli.reading import Reading
from mlclf.errors import InputError

if TYPE_CHECKING:
    from mlclf.data import Records

log = logging.getLogger(__name__)

Format = Literal["jsonl", "csv", "tsv", "xlsx"]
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
    from mlclf.data import open_writer, read_records
    from mlclf.data.partition import partition

    if not (dev >= 0 and test >= 0 and 0 < dev + test < 1):
        raise InputError(f"--dev {dev} and --test {test} must add up to between 0 and 1.")
    shares = {n: s for n, s in [("train", 1 - dev - test), ("dev", dev), ("test", test)] if s}
    # Rows of one text stay together anyway, and merging them would lose their other columns.
    records = read_records(file, replace(reading.options, merge_rows=False))
    suffix = file_format or SAME_FORMAT.get(records.table.form, "jsonl")
    paths = [output / f"{name}.{suffix}" for name in shares]
    if not overwrite and (existing := [path for path in paths if path.exists()]):
        raise InputError(f"{existing[0]} exists. Choose another folder, or pass --overwrite.")
    parts = partition(records, list(shares.values()), seed, group_column, time_column)
    columns, rows = _named_rows(records)
    with ExitStack() as stack:  # no file is replaced until all are written
        for path, part in zip(paths, parts, strict=True):
            writer = stack.enter_context(open_writer(path, columns, inputs=[file]))
            writer.write([rows[row] for row in part.tolist()])
    _report(records, paths, parts)


def _named_rows(records: "Records") -> tuple[list[str], list[dict[str, Any]]]:
    """The columns and rows to write. A file without a header gets one that says what was found."""
    table = records.table
    if table.named or len(records.text_columns + records.label_columns) > 2:
        return table.columns, records.rows
    text, label = records.text_columns[0], records.label_columns[0]
    columns = [{text: "text", label: "labels"}.get(column, column) for column in table.columns]
    pairs = zip(records.rows, records.dataset.labels, strict=True)
    return columns, [
        dict(zip(columns, row.values(), strict=True), labels=labels) for row, labels in pairs
    ]


def _report(records: "Records", paths: list[Path], parts: list[Any]) -> None:
    from mlclf.data.summary import overlap

    train, *held = sets = [records.dataset.take(part.tolist()) for part in parts]
    for path, data in zip(paths, sets, strict=True):
        share = len(data) / len(records.dataset)
        print(f"{path}: {len(data):,} rows ({share:.1%}), {len(data.classes):,} labels")
    for path, data in zip(paths[1:], held, strict=True):
        shared = overlap(train, data)
        if shared["shared_rows"]:
            log.info(f"Rows of {path} whose text is also in training: {shared['shared_rows']:,}.")
        if new := shared["new_labels"]:
            log.info(f"Labels of {path} that training lacks: {', '.join(new)}.")
