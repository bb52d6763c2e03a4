"""`mlclf train`: a labelled file in, a saved model out."""

import logging
import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mlclf.catalog import DEFAULT_MODEL
from mlclf.cli.app import command
from mlclf.cli.options import ModelName, Output, Training
from mlclf.cli.reading import Reading
from mlclf.errors import InputError

if TYPE_CHECKING:
    from mlclf.inference.model import Model

log = logging.getLogger(__name__)

_PARTS = {
    "convolution": "convolutional networks",
    "network": "neural networks",
    "transformer": "a fine-tuned encoder",
    "shortlist": "tf-idf weights behind shortlists",
    "amendment": "a linear amendment",
}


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
    log.info(_what_it_is(classifier.model_))
    log.info(_what_next(classifier.model_, shlex.quote(str(output))))


def _what_it_is(model: "Model") -> str:
    parts = {scorer.kind: _PARTS.get(scorer.kind, "tf-idf weights") for scorer in model.scorers}
    if heads := [scorer for scorer in model.scorers if scorer.kind == "pretrained"]:
        part = "the encoder" if any(head.slow for head in heads) else "the token table of"
        parts["pretrained"] = f"{part} {heads[0].config['encoder']}"
    return f"It gives {len(model.classes):,} labels, from {' + '.join(parts.values())}."


def _what_next(model: "Model", folder: str) -> str:
    if not model.calibrated:
        return f"Next, pick rows to label: mlclf suggest {folder} TEXTS -n 100 -o next.xlsx"
    return (
        f"Next, judge it on other labelled texts: mlclf evaluate {folder} FILE\n"
        f"Or label new ones: mlclf predict {folder} FILE -o answers.xlsx"
    )
