"""`mlclf evaluate`: a saved model's figures on a labelled file."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mlclf.cli.app import command
from mlclf.cli.options import AsJson, Everything, ModelFolder
from mlclf.cli.reading import Reading
from mlclf.cli.tables import FEW, print_json, print_table
from mlclf.errors import InputError

if TYPE_CHECKING:
    from mlclf.inference.model import Model
    from mlclf.reports.findings import Findings

log = logging.getLogger(__name__)

_FEW_TEXTS = 100


@command
def evaluate(
    model: ModelFolder,
    file: Annotated[str, Argument(help="Labelled texts that the model was not trained on.")],
    reading: Reading,
    as_json: AsJson = False,
    everything: Everything = False,
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Also write a report, with charts and errors."),
    ] = None,
) -> None:
    """Score a saved model on labelled texts, and name the labels to fix first."""
    import mlclf
    from mlclf.classifier import examples_for
    from mlclf.data import check_output
    from mlclf.data.labels import as_text
    from mlclf.reports.findings import Findings
    from mlclf.reports.writing import SUFFIXES, Page, write_findings

    check_output(report, SUFFIXES, [file])
    classifier = mlclf.load(model)
    data = reading.dataset(file, classifier.model_.layout)
    taxonomy = classifier.model_.taxonomy
    if set(data.classes).isdisjoint([*map(as_text, taxonomy.names), *taxonomy.aliases]):
        raise InputError(
            f"{file} has none of the model's labels, but {', '.join(data.classes[:5])}. "
            "Name its labels' column with --label-column."
        )
    found = Findings(classifier, examples_for(classifier.model_, data, None))
    _note_training_texts(classifier.model_, data.texts)
    if report:
        page = Page(f"Evaluation on {Path(file).name}")
        write_findings(report, {model.resolve().name: found}, page)
        log.info(f"Wrote {report}.")
    if as_json:
        print_json(found.figures)
        return
    _print_verdict(found)
    if everything:
        _print_everything(dict(found.figures))
    else:
        _print_main(found)


def _note_training_texts(model: "Model", texts: list[str]) -> None:
    if not model.scorers:  # an export keeps no record of them
        return
    if seen := sum(int(model.trained_on(chunk).sum()) for chunk in model.chunks(texts, len)):
        log.info(f"The model was trained on {seen:,} of these texts, which flatters its figures.")


def _print_verdict(found: "Findings") -> None:
    figures, automatic, floor = found.figures, found.automatic(), found.commonest
    right, score = figures["subset_accuracy"] or 0.0, figures["micro_f1"] or 0.0
    print(f"{right:.0%} of the {figures['texts']:,} texts are fully right.")
    print(f"{automatic.share:.0%} {automatic.described()}.")
    lead = "against" if score > floor.score else "which is NO BETTER than"
    print(f"micro_f1 is {score:.4f}, {lead} {floor.score:.4f} for the most frequent labels.")
    if figures["texts"] < _FEW_TEXTS:
        print(f"With under {_FEW_TEXTS} texts, these figures are rough.")
    print()


def _print_main(found: "Findings") -> None:
    from mlclf.evaluation.ranking import PRECISION_DEPTHS
    from mlclf.reports.writing import FIGURE_NAMES, MEANINGS

    rows = [[name, found.figures[name], MEANINGS[name]] for name in FIGURE_NAMES]
    for depth in PRECISION_DEPTHS if found.classifier.model_.listed else ():
        name, meaning = f"precision_at_{depth}", f"The share right of a text's best {depth}"
        rows.append([name, found.figures[name], meaning])
    print_table(["figure", "value", "meaning"], rows, left=(0, 2))
    if weak := found.to_fix(FEW):
        print()
        print_table(["fix first", "missed", "wrongly given", "why"], weak, left=(0, 3))
    if absent := sum(row["f1"] is None for row in found.figures["per_label"]):
        log.info(f"macro_f1 counts 0 for {absent:,} labels that no text here has or was given.")
    log.info("--all shows every figure and label.")


def _print_everything(figures: dict[str, Any]) -> None:
    del figures["unseen_labels"]
    tables = [figures.pop(name, None) for name in ("per_label", "per_level", "review_curve")]
    print_table(["figure", "value"], figures.items())
    for rows in filter(None, tables):
        print()
        print_table(list(rows[0]), (list(row.values()) for row in rows))
