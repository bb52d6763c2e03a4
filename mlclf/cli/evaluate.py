"""`mlclf evaluate`: a saved model's figures on a labelled file."""

from typing import Annotated

from typer import Argument

from mlclf.cli.app import command
from mlclf.cli.reading import Reading
from mlclf.cli.tables import print_json, print_table
from mlclf.cli.training import AsJson, ModelFolder


@command
def evaluate(
    model: ModelFolder,
    file: Annotated[str, Argument(help="Labelled texts that the model was not trained on.")],
    reading: Reading,
    as_json: AsJson = False,
) -> None:
    """Score a saved model on labelled texts, overall and label by label."""
    import mlclf

    data = reading.dataset(file)
    figures = mlclf.evaluate(mlclf.load(model), data.texts, data.labels)
    if as_json:
        print_json(figures)
        return
    labels = figures.pop("per_label")
    del figures["unseen_labels"]
    print_table(list(labels[0]), (list(label.values()) for label in labels))
    print()
    print_table(["figure", "value"], figures.items())
