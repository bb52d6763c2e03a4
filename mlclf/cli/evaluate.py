"""`mlclf evaluate`: a saved model's figures on a labelled file."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mlclf.cli.app import command
from mlclf.cli.options import AsJson, ModelFolder
from mlclf.cli.reading import Reading
from mlclf.cli.tables import print_json, print_table
from mlclf.errors import InputError

log = logging.getLogger(__name__)


@command
def evaluate(
    model: ModelFolder,
    file: Annotated[str, Argument(help="Labelled texts that the model was not trained on.")],
    reading: Reading,
    as_json: AsJson = False,
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Also write a report, with charts and errors."),
    ] = None,
) -> None:
    """Score a saved model on labelled texts, overall and label by label."""
    import mlclf
    from mlclf.data import check_output
    from mlclf.data.labels import as_text

    if report:
        from mlclf.reports.writing import SUFFIXES, write_report

        check_output(report, SUFFIXES, [file])
    classifier = mlclf.load(model)
    data = reading.dataset(file, classifier.model_.layout)
    taxonomy = classifier.model_.taxonomy
    if set(data.classes).isdisjoint([*map(as_text, taxonomy.names), *taxonomy.aliases]):
        raise InputError(
            f"{file} has none of the model's labels, but {', '.join(data.classes[:5])}. "
            "Name its labels' column with --label-column."
        )
    if report:
        name, title = model.resolve().name, f"Evaluation on {Path(file).name}"
        figures = write_report(report, {name: classifier}, data, title=title)[name]
        log.info(f"Wrote {report}.")
    else:
        figures = mlclf.evaluate(classifier, data)
    if as_json:
        print_json(figures)
        return
    del figures["unseen_labels"]
    for rows in filter(None, [figures.pop("per_label"), figures.pop("per_level", None)]):
        print_table(list(rows[0]), (list(row.values()) for row in rows))
        print()
    if curve := figures.pop("review_curve", None):
        print_table(list(curve[0]), (list(point.values()) for point in curve), left=())
        print()
    print_table(["figure", "value"], figures.items())
