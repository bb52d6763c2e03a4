"""`mlclf suggest`: a sheet of the rows to label next."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mlclf.cli.app import command
from mlclf.cli.options import ModelFolder
from mlclf.cli.reading import Reading
from mlclf.cli.sheets import Sheet

log = logging.getLogger(__name__)


@command
def suggest(
    model: ModelFolder,
    pool: Annotated[str, Argument(help="Texts to choose from; - for standard input.")],
    destination: Sheet,
    reading: Reading,
    count: Annotated[int, Option("--count", "-n", min=1, help="How many rows to pick.")] = 100,
    skip: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Texts to leave out, such as a test file. May be repeated."),
    ] = None,
    seed: Annotated[int, Option(min=0, help="Breaks ties, and draws a sample of the pool.")] = 0,
) -> None:
    """Pick the rows to label next: uncertain, varied, and likely to hold rare labels."""
    from mlclf.data import read_texts
    from mlclf.inference import storage
    from mlclf.labelling.pool import Pool
    from mlclf.labelling.suggestions import find_suggestions

    inputs: list[Path | str] = [pool, *(skip or ()), *storage.files(model)]
    destination.check(inputs)
    trained, _ = storage.load(model)
    options = reading.like(trained.layout)
    rows = Pool(pool, options)
    done = [text for file in skip or () for text in read_texts(file, options)] + rows.labelled()
    suggestions = find_suggestions(trained, rows.texts, count, done, seed)
    rows.write_sheet(destination.output, suggestions, inputs)
    log.info(
        f"Picked {len(suggestions):,} rows{', all that are left' * (len(suggestions) < count)}. "
        "Fill in 'labels', with [] where none applies; then give the sheet to train as well."
    )
