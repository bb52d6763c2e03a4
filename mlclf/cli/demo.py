"""`mlclf demo`: the whole method on the embedded sample, or on the user's files."""

import logging
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mlclf.cli.app import command
from mlclf.cli.reading import Reading
from mlclf.cli.tables import print_table

log = logging.getLogger(__name__)

_SHOWN = "jaccard", "hamming_loss", "micro_f1", "macro_f1"
_OTHERS = "label-attention", "centroid", "linear", "text-cnnm"


@command
def demo(
    reading: Reading,
    train: Annotated[str | None, Argument(help="Your own texts, in place of the sample.")] = None,
    test: Annotated[str | None, Argument(help="Test texts; else a fifth is held out.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Keep the model here.")] = None,
) -> None:
    """Run voting, Word2vec, the swarm and fine-tuning, and compare with the baselines."""
    from mlclf.data import printable, sample
    from mlclf.reports import comparison
    from mlclf.search import Options, search

    if train is None:
        log.info("The sample is made up and model-labelled. No claim of quality rests on it.")
    data = reading.dataset(train or sample.TRAIN)
    if train and not test:
        data, held_out = next(comparison.splits(data, folds=None, seed=0))
    else:
        held_out = reading.dataset(test or sample.TEST, data.layout)
    with ExitStack() as stack:
        folder = output or stack.enter_context(tempfile.TemporaryDirectory())
        found = search(data, None, folder, Options(recipe="paper")).classifier
    entrants = [comparison.Contender("text-cnnm, paper recipe", found, saved=True)]
    entrants += comparison.contenders(_OTHERS, {})
    entrants[-1].name = "text-cnnm, default `train`"
    comparison.compare(entrants, data, held_out)

    rows = [entrant.summary() for entrant in entrants]
    print_table(["model", *_SHOWN], ([row[key] for key in ("model", *_SHOWN)] for row in rows))
    print()
    texts = held_out.texts[:5] if train else sample.NEW_TEXTS
    for text, labels in zip(texts, found.answer(texts).labels, strict=True):
        print(printable(f"{' '.join(text.split())[:80]}  ->  {', '.join(labels) or '(no label)'}"))
