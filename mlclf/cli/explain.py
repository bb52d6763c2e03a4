"""`mlclf explain`: the words behind a model's answers, and each label's keywords."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mlclf.cli.app import command
from mlclf.cli.options import AsJson, Cells, ModelFolder, given_texts
from mlclf.cli.reading import Reading
from mlclf.cli.tables import print_json, print_table
from mlclf.errors import InputError

log = logging.getLogger(__name__)

REPORTED_TEXTS = 200


@command
def explain(
    model: ModelFolder,
    reading: Reading,
    file: Annotated[
        str | None, Argument(help="Texts to find each label's keywords in; - for standard input.")
    ] = None,
    text: Annotated[list[str] | None, Option(help="A text to explain. May be repeated.")] = None,
    cells: Cells = None,
    label: Annotated[
        list[str] | None, Option(help="Explain this label, predicted or not. May be repeated.")
    ] = None,
    top: Annotated[int, Option(min=1, help="How many words to list for each label.")] = 8,
    as_json: AsJson = False,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page.")] = None,
) -> None:
    """Show the words that drove each predicted label; for a file, each label's keywords."""
    if bool(text) == bool(file):
        raise InputError("Give either a file or --text.")
    import mlclf
    from mlclf.data import check_output, read_texts
    from mlclf.explanation import Keywords, stream_explanations
    from mlclf.explanation.terminal import print_explanation
    from mlclf.progress import progress
    from mlclf.text.notes import note_unread

    if report:
        from mlclf.reports.writing import SUFFIXES, write_explanations

        check_output(report, SUFFIXES, [file or "-"])
    classifier = mlclf.load(model)
    layout = classifier.model_.layout
    texts = given_texts(text, cells, layout) if text else read_texts(file, reading.like(layout))
    asked = [label] * len(texts) if label else None
    keywords, reported, rows = Keywords(), [], []
    too_long = 0
    with progress("Explaining", len(texts)) as advance:
        for index, explanation in enumerate(stream_explanations(classifier, texts, asked)):
            keywords.add(explanation)
            if text or index < REPORTED_TEXTS:
                reported.append(explanation)
            if as_json:
                rows.append(explanation.as_dict(top))
            too_long += explanation.cut
            advance()
    note_unread(len(texts), too_long)
    if report:
        cut = len(reported) < len(texts)
        notes = [f"Of {len(texts):,} texts, the first {len(reported)} are shown."] if cut else []
        found = keywords if file else None
        write_explanations(report, reported, found, notes=notes)
        log.info(f"Wrote {report}.")
    if as_json:
        print_json({"explanations": rows, "keywords": _as_dicts(keywords.top(top))})
    elif file:
        table = [
            (name, keywords.texts[name], "  ".join(keyword.word for keyword in found))
            for name, found in keywords.top(top).items()
        ]
        print_table(["label", "texts", "keywords"], table, left=(0, 2))
    else:
        for explanation in reported:
            print_explanation(explanation, top)


def _as_dicts(keywords: dict[str, list[Any]]) -> dict[str, list[dict[str, Any]]]:
    return {
        name: [keyword._asdict() | {"weight": round(keyword.weight, 4)} for keyword in found]
        for name, found in keywords.items()
    }
