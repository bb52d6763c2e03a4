"""`mlclf drift`: whether new texts still look like those that a model was trained on."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from mlclf.cli.app import command
from mlclf.cli.options import AsJson, ModelFolder
from mlclf.cli.reading import Reading
from mlclf.cli.tables import print_json, print_table

if TYPE_CHECKING:
    from mlclf.labelling.drift import Drift

_SHOWN_LABELS = 10


@command
def drift(
    model: ModelFolder,
    file: Annotated[
        str, Argument(help="Recent texts, with or without labels; - for standard input.")
    ],
    reading: Reading,
    reference: Annotated[
        str | None, Option(metavar="FILE", help="Typical texts to compare with; else training's.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare new texts with those of training. Exits with 1 if the model needs retraining."""
    from mlclf.data import read_texts
    from mlclf.inference import storage
    from mlclf.labelling.drift import find_drift

    trained, _ = storage.load(model)
    options = reading.like(trained.layout)
    usual = None if reference is None else read_texts(reference, options)
    found = find_drift(trained, read_texts(file, options), usual)
    if as_json:
        print_json(asdict(found))
    else:
        _show(found)
    if found.retrain:
        raise Exit(1)


def _show(found: "Drift") -> None:
    from mlclf.data import printable

    kinds = {"unfamiliar": found.unfamiliar, "unsure": found.unsure, "for review": found.review}
    labels = list(found.labels.items())
    for title, shares in ("texts", list(kinds.items())), ("label", labels[:_SHOWN_LABELS]):
        rows = [
            [name, _percent(own.now), _percent(own.usual), "!" * own.alarm]
            for name, own in shares
            if own
        ]
        print_table([title, "now", "usual", ""], rows)
        print()
    if labels[_SHOWN_LABELS:]:
        print(f"The other {len(labels) - _SHOWN_LABELS:,} labels changed less; --json has all.\n")
    if found.new_terms:
        print_table(["new term", "texts"], ([n.term, _percent(n.share)] for n in found.new_terms))
        print()
    print(printable(found.verdict))


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"
