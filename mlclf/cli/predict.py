"""`mlclf predict`: labels for new texts, a chunk of rows at a time."""

import logging
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mlclf.cli.app import command
from mlclf.cli.options import Cells, given_texts
from mlclf.cli.reading import Reading
from mlclf.cli.split import Format
from mlclf.errors import InputError

log = logging.getLogger(__name__)


@command
def predict(
    model: Annotated[Path, Argument(help="A model folder.")],
    reading: Reading,
    files: Annotated[
        list[str] | None,
        Argument(help="Tables, JSON, or one text per line; - for standard input."),
    ] = None,
    text: Annotated[list[str] | None, Option(help="A text to label. May be repeated.")] = None,
    cells: Cells = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="A .jsonl, .csv, .tsv, .xlsx or .parquet file; else standard output. "
            "A folder for several files, or with --cluster.",
        ),
    ] = None,
    top: Annotated[int | None, Option(min=1, help="Give only the N highest scores.")] = None,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler.")] = None,
    file_format: Annotated[
        Format | None, Option("--format", help="Of the files in a folder; else each input's own.")
    ] = None,
) -> None:
    """Label new texts. Each row keeps its columns, and gains labels and scores."""
    from mlclf.data.read import open_texts, report_reading
    from mlclf.data.table import Table
    from mlclf.data.writers import ROW_SUFFIXES
    from mlclf.inference import storage
    from mlclf.inference.predictions import check_answers_output, write_predictions
    from mlclf.labelling.drift import DriftMonitor

    file, *more = files or [""]
    if text and file:
        raise InputError("Give a file or --text, not both.")
    if more or cluster or file_format:
        from mlclf.cluster import predict_files

        if not (files and output) or output.name.lower().endswith(ROW_SUFFIXES):
            raise InputError("Several files, --cluster and --format need FILES and -o FOLDER.")
        options = reading.options
        done = predict_files(model, files, output, cluster, options, top, file_format, device)
        log.info(
            f"Labelled {done.rows:,} rows of {done.labelled:,} files in {output}, "
            f"and skipped {done.skipped:,} files that were finished."
        )
        return
    if not (text or file) and sys.stdin.isatty():
        raise InputError("Give a file to label, - for standard input, or --text.")
    inputs: list[Path | str] = [file or "-", *storage.files(model)]
    check_answers_output(output, inputs)  # before the model takes its time to load
    trained, _ = storage.load(model, device)  # no classifier: scikit-learn is slow to import
    if text:
        rows = [{"text": one, **one.columns} for one in given_texts(text, cells, trained.layout)]
        table, columns = Table("--text", "given", rows), ["text"]
        table.features = {name: name for name in table.columns[1:]}
    else:
        table, columns = open_texts(file or "-", reading.like(trained.layout))
    monitor = DriftMonitor(trained) if trained.baseline and not text else None
    count = write_predictions(
        trained, table, columns, output, top, inputs, monitor.add if monitor else None
    )
    if not text:
        report_reading(table, count, columns)
    if monitor and monitor.texts:
        log.info(monitor.report(terms=False))
