"""`mlclf compare`: several models side by side on the same texts."""

import logging
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mlclf.cli.app import command
from mlclf.cli.options import AsJson, Everything, TrainFile, Training
from mlclf.cli.reading import Reading
from mlclf.cli.tables import FEW, print_json, print_line, print_table
from mlclf.errors import InputError

if TYPE_CHECKING:
    from mlclf.data.examples import Texts
    from mlclf.reports.comparison import Contender

log = logging.getLogger(__name__)

_SHOWN_CHARACTERS = 100
_FORMATS = {"hamming_loss": ".5f", "train_seconds": ".1f", "texts_per_second": ",.0f"}
_LATEX_NAMED = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}


@command
def compare(
    train: TrainFile,
    training: Training,
    reading: Reading,
    test: Annotated[str | None, Argument(help="Test texts; else a fifth is held out.")] = None,
    models: Annotated[
        str, Option(metavar="A,B,C", help="Names of models, config files and saved model folders.")
    ] = "text-cnnm,label-attention,centroid,linear",
    seeds: Annotated[int, Option(min=1, help="Train each model with this many seeds.")] = 1,
    folds: Annotated[int | None, Option(min=2, help="Cross-validate on the one file.")] = None,
    as_json: AsJson = False,
    everything: Everything = False,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Also write the table as CSV.")] = None,
    latex: Annotated[Path | None, Option(metavar="FILE", help="Also write it as LaTeX.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a report.")] = None,
    changes: Annotated[
        Path | None, Option(metavar="FILE", help="Write the changed answers here, in full.")
    ] = None,
) -> None:
    """Train and score several models on the same texts, in one table.

    Of two saved models, also list the texts whose answers changed. That needs no labels.
    """
    from mlclf.data import atomic_write, check_output, read_texts
    from mlclf.data.columns import NoLabelsError
    from mlclf.data.writers import check_rows_output, write_rows
    from mlclf.reports import comparison
    from mlclf.reports.writing import SUFFIXES, Page, write_findings

    inputs = [file for file in (train, test, training.dev) if file]
    check_rows_output(csv, inputs)
    check_rows_output(changes, inputs)
    check_output(latex, [".tex"], inputs)
    check_output(report, SUFFIXES, inputs)
    given = training.settings()
    given.pop("model", None)
    names = [name.strip() for name in models.split(",")]
    entrants = comparison.contenders(names, given)
    pair = len(entrants) == 2 and all(entrant.saved for entrant in entrants)
    if changes and not pair:
        raise InputError("--changes is for two saved models: --models OLD_FOLDER,NEW_FOLDER.")
    layout = comparison.layout_of(entrants)
    try:
        data = reading.dataset(train, layout)
    except NoLabelsError:
        if not pair or test or csv or latex or report:
            raise
        changed = _changes(entrants, read_texts(train, reading.like(layout)), changes)
        if as_json:
            print_json([{"model": names[0]}, {"model": names[-1], "changed": changed}])
        elif not changes:
            _print_changes(changed, None)  # they are all that there is to show
        return
    test_data = reading.beside(test, data) if test else None
    dev, seed = training.validation(reading, data), int(given.get("seed", 0))
    tested = comparison.compare(entrants, data, test_data, dev, seeds, folds, seed)

    rows = [entrant.summary() for entrant in entrants]
    header = ["model", *comparison.FIGURES, "train_seconds", "texts_per_second"]
    cells = [[row["model"], *(_cell(row, name) for name in header[1:])] for row in rows]
    extra = {"changed": _changes(entrants, tested, changes)} if pair else {}
    if as_json:
        print_json([*rows[:-1], rows[-1] | extra])
    else:
        print_line(comparison.verdict(entrants))
        print()
        print_table(header, cells)
        if pair:
            shown = None if everything else FEW
            _print_by_label(entrants[0], entrants[1], shown)
            if extra["changed"] and not changes:
                print()
                _print_changes(extra["changed"], shown)
            if not everything:
                log.info("--all shows every label and every changed answer.")
    if csv:
        write_rows(csv, rows)
    if latex:
        with atomic_write(latex) as file:
            file.write(_as_latex(header, cells).encode())
    if report:
        notes = ["This shows the last of several runs."] if seeds > 1 or folds else []
        write_findings(report, {own.name: own.findings for own in entrants}, Page(notes=notes))


def _changes(pair: list["Contender"], texts: "Texts", path: Path | None) -> list[dict[str, Any]]:
    """The changed answers, which are also written to any file."""
    from mlclf.data import open_writer
    from mlclf.reports.changes import Change, changed_answers

    changes = changed_answers(pair[0].classifier, pair[1].classifier, texts)
    verdicts = Counter(change.verdict for change in changes if change.verdict)
    tally = "".join(f"; {verdict}: {count:,}" for verdict, count in sorted(verdicts.items()))
    log.info(f"Answers that changed: {len(changes):,}{tally}.")
    rows = [change._asdict() for change in changes]
    if path:
        with open_writer(path, Change._fields) as writer:
            writer.write(rows)
    return rows


def _print_changes(changes: list[dict[str, Any]], shown: int | None) -> None:
    if shown:
        changes = sorted(changes, key=lambda change: change["verdict"] != "worse")[:shown]
    lines = [
        [
            c["row"],
            c["verdict"],
            _only(c["before"], c["after"]),
            _only(c["after"], c["before"]),
            _start(c["text"]),
        ]
        for c in changes
    ]
    if lines:
        print_table(["row", "verdict", "lost", "gained", "text"], lines, left=(1, 2, 3, 4))


def _only(labels: list[str], others: list[str]) -> str | None:
    return "|".join(label for label in labels if label not in others) or None


def _start(text: str) -> str:
    return " ".join(text[:_SHOWN_CHARACTERS].split()) + "…" * (len(text) > _SHOWN_CHARACTERS)


def _cell(row: dict[str, Any], name: str) -> str:
    numbers = [number for number in (row[name], row[f"{name}_std"]) if number is not None]
    return " ± ".join(format(number, _FORMATS.get(name, ".4f")) for number in numbers) or "-"


def _print_by_label(first: "Contender", second: "Contender", shown: int | None) -> None:
    """The labels whose change counts most come first: its size, times their texts."""
    spelt = second.classifier.model_.taxonomy.spelt
    before, after = (
        {spelt(row["label"]): row for row in own.runs[0]["per_label"]} for own in (first, second)
    )
    rows = []
    for label, counts in (before | after).items():
        f1s = [side.get(label, {}).get("f1") or 0.0 for side in (before, after)]
        rows.append([label, counts["support"], *f1s, f1s[1] - f1s[0]])
    header = ["label", "support", f"F1 {first.name}", f"F1 {second.name}", "change"]
    print()
    print_table(header, sorted(rows, key=lambda row: -abs(row[-1]) * row[1])[:shown])


def _as_latex(header: list[str], cells: list[list[str]]) -> str:
    def line(row: list[str]) -> str:
        plain = (
            re.sub(r"[\\~^&%$#_{}]", lambda m: _LATEX_NAMED.get(m[0], f"\\{m[0]}"), c) for c in row
        )
        return " & ".join(plain).replace("±", r"$\pm$") + r" \\"

    begin = rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}"
    body = [r"\hline", line(header), r"\hline", *map(line, cells), r"\hline"]
    return "\n".join([begin, *body, r"\end{tabular}", ""])
