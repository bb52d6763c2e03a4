"""`mlclf train`: a labelled file in, a saved model out."""

import logging
import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mlclf.catalog import DEFAULT_MODEL
from mlclf.cli.app import command
from mlclf.cli.options import ModelName, Output, Training
from mlclf.cli.reading import Reading
from mlclf.errors import InputError

log = logging.getLogger(__name__)


@command
def train(
    output: Output,
    training: Training,
    reading: Reading,
    files: Annotated[
        list[str] | None,
        Argument(help="Labelled texts: files, folders, or -. Without them, give --taxonomy."),
    ] = None,
    unlabelled: Annotated[
        Path | None, Option(metavar="FILE", help="Texts with no labels, to learn from too.")
    ] = None,
    model: ModelName = None,
    earlier: Annotated[
        Path | None,
        Option("--from", metavar="MODEL", help="Update this model, with or without its old rows."),
    ] = None,
) -> None:
    """Train a classifier on labelled texts, or on the labels' names alone, and save it."""
    from mlclf import load, make_classifier, update
    from mlclf.data import Dataset
    from mlclf.inference import storage

    given = training.settings(model)
    if unlabelled is not None:
        given["unlabelled"] = unlabelled
    if not files and "taxonomy" not in given:
        raise InputError("Give a file of labelled texts, or the labels' names with --taxonomy.")
    classifier = (
        load(earlier) if earlier else make_classifier(given.pop("model", DEFAULT_MODEL), **given)
    )
    storage.check_destination(output)
    like = classifier.model_ if earlier else None
    data = reading.datasets(files, like) if files else Dataset([], [])
    dev = training.validation(reading, data)
    start = time.perf_counter()
    if earlier:
        classifier = update(classifier, data, dev=dev, **given)
    else:
        classifier.fit(data, dev=dev)
    classifier.save(output)
    log.info(f"Trained in {time.perf_counter() - start:.1f} s, and saved in {output}.")
