"""`mlclf thresholds`: retune a saved model without training it."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mlclf.cli.app import command
from mlclf.cli.options import AsJson, Assignments, Metric, ModelFolder, parse_assignments
from mlclf.cli.reading import Reading
from mlclf.cli.tables import print_json, print_table

log = logging.getLogger(__name__)


@command
def thresholds(
    model: ModelFolder,
    file: Annotated[str, Argument(help="Labelled texts that the model was not trained on.")],
    reading: Reading,
    min_precision: Annotated[
        float | None, Option(help="Mark answers for review until the rest are this precise.")
    ] = None,
    label_precision: Annotated[
        list[str] | None,
        Option(
            metavar="[LABEL:]P",
            help="The same for each label by itself, or for the one named. May be repeated.",
        ),
    ] = None,
    no_review: Annotated[
        bool, Option("--no-review", help="Drop the model's rule for review, and do not retune it.")
    ] = False,
    metric: Metric = None,
    assignments: Assignments = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Save here, and leave the model as it is.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Retune a saved model's thresholds. Precision and recall are over the answered texts."""
    import mlclf
    from mlclf.inference import storage
    from mlclf.inference.decisions import DecisionSettings
    from mlclf.settings import check

    settings = parse_assignments(assignments) | ({"metric": metric} if metric else {})
    check(settings, [DecisionSettings])
    classifier = mlclf.load(model)
    storage.check_destination(output or model)
    data = reading.dataset(file, classifier.model_.layout)
    by_label = ",".join(label_precision) if label_precision else None
    summary = mlclf.retune(
        classifier,
        data,
        None,
        min_precision,
        label_precision=by_label,
        review=not no_review,
        **settings,
    )
    classifier.save(output or model)
    log.info(f"Saved the new thresholds in {output or model}.")
    if as_json:
        print_json(summary)
    else:
        print_table(["figure", "value"], summary.items())
