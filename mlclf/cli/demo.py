"""`mlclf demo`: the default model and the published method, on the sample or the user's files."""

import logging
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mlclf.catalog import DEFAULT_MODEL
from mlclf.cli.app import command
from mlclf.cli.reading import Reading
from mlclf.cli.tables import print_line, print_table

if TYPE_CHECKING:
    from mlclf.reports.comparison import Contender

log = logging.getLogger(__name__)

_SHOWN = "jaccard", "hamming_loss", "micro_f1", "macro_f1"
_BASELINES = "label-attention", "centroid"


@command
def demo(
    reading: Reading,
    train: Annotated[str | None, Argument(help="Your own texts, in place of the sample.")] = None,
    test: Annotated[str | None, Argument(help="Test texts; else a fifth is held out.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Keep the published method's model here.")
    ] = None,
) -> None:
    """Show the default model, and then the published method beside its two baselines."""
    from mlclf.data import sample
    from mlclf.reports import comparison
    from mlclf.search import Options, search
    from mlclf.text.vectors import word2vec_or_random

    if train is None:
        log.info("The sample is made up and model-labelled. No claim of quality rests on it.")
    data = reading.dataset(train or sample.TRAIN)
    if train and not test:
        data, held_out = next(comparison.splits(data, folds=None, seed=0))
    else:
        held_out = reading.dataset(test or sample.TEST, data.layout)

    default, linear = comparison.contenders([DEFAULT_MODEL, "linear"], {})
    default.name = "text-cnnm, default `train`"
    comparison.compare([default, linear], data, held_out)
    _print_figures("The default model, beside a linear SVM:", [default, linear])
    texts = held_out.texts[:5] if train else sample.NEW_TEXTS
    for text, labels in zip(texts, default.classifier.answer(texts).labels, strict=True):
        print_line(f"{' '.join(text.split())[:80]}  ->  {', '.join(labels) or '(no label)'}")
    print(flush=True)

    if (vectors := word2vec_or_random()) == "random":
        log.info("gensim is not installed, so random vectors stand in for the method's Word2vec.")
    with ExitStack() as stack:
        folder = output or stack.enter_context(tempfile.TemporaryDirectory())
        found = search(data, None, folder, Options(recipe="paper"), vectors=vectors).classifier
    entrants = [comparison.Contender("text-cnnm, paper recipe", found, saved=True)]
    entrants += comparison.contenders(_BASELINES, {})
    comparison.compare(entrants, data, held_out)
    _print_figures("The published method, beside its two baselines:", entrants)
    print("On your own file: mlclf train FILE -o model")


def _print_figures(title: str, entrants: list["Contender"]) -> None:
    rows = [entrant.summary() for entrant in entrants]
    print(title)
    print_table(["model", *_SHOWN], ([row[key] for key in ("model", *_SHOWN)] for row in rows))
    print()
