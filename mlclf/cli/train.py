"""`mlclf train`: a labelled file in, a saved model out."""

import logging
import time
from typing import Annotated

from typer import Argument

from mlclf.catalog import DEFAULT_MODEL
from mlclf.cli.app import command
from mlclf.cli.options import ModelName, Output, Training
from mlclf.cli.reading import Reading

log = logging.getLogger(__name__)


@command
def train(
    files: Annotated[
        list[str], Argument(help="Labelled texts: files, folders, or - for standard input.")
    ],
    output: Output,
    training: Training,
    reading: Reading,
    model: ModelName = None,
) -> None:
    """Train a classifier on labelled texts, and save it."""
    from mlclf import make_classifier
    from mlclf.inference import storage

    given = training.settings(model)
    classifier = make_classifier(given.pop("model", DEFAULT_MODEL), **given)
    storage.check_destination(output)
    data = reading.datasets(files)
    dev = training.validation(reading, data)
    start = time.perf_counter()
    classifier.fit(data, dev=dev)
    classifier.save(output)
    log.info(f"Trained in {time.perf_counter() - start:.1f} s, and saved in {output}.")
