"""`mlclf inspect`: how a file is read, and what it holds."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument, Option

from mlclf.cli.app import command
from mlclf.cli.reading import Reading
from mlclf.errors import listed

SHOWN_LABELS = 30


@command
def inspect(
    file: Annotated[str, Argument(help="A labelled file or folder, or - for standard input.")],
    reading: Reading,
    other: Annotated[
        str | None, Argument(help="A second file, such as the test file, to check for overlap.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every label.")] = False,
) -> None:
    """Show a file's labels, lengths, repeats and conflicts."""
    from mlclf.data import printable
    from mlclf.data.summary import overlap, summarize

    data = reading.dataset(file)
    summary = summarize(data)
    if other is not None:
        summary["overlap"] = overlap(data, reading.dataset(other))
    lines = [json.dumps(summary, ensure_ascii=False)] if as_json else _lines(summary)
    print("\n".join(map(printable, lines)))


def _lines(summary: dict[str, Any]) -> Iterator[str]:
    rows, assignments = summary["rows"], summary["assignments"]
    lengths = ", ".join(f"{name} {length:,}" for name, length in summary["lengths"].items())
    yield f"Rows               {rows:,}"
    yield f"Labels             {summary['labels']:,}"
    yield f"Assignments        {assignments:,} ({assignments / rows:.2f} a row)"
    yield f"Rows with no label {summary['unlabelled_rows']:,}"
    if "not_labelled_yet" in summary:
        yield f"Not labelled yet   {summary['not_labelled_yet']:,} more rows"
    if "unjudged_cells" in summary:
        yield f"Cells not judged   {summary['unjudged_cells']:,}"
    yield f"Empty texts        {summary['empty_texts']:,}"
    yield f"Characters         {lengths}"
    yield f"Repeated rows      {summary['repeated_rows']:,}"
    yield f"Conflicting texts  {summary['conflicting_texts']:,}"
    for example in summary["conflict_examples"]:
        versions = " / ".join(_listed(labels) for labels in example["labels"])
        yield f"  {example['text'][:40]!r}: {versions}"
    if second := summary.get("overlap"):
        yield from ("", "Second file")
        yield f"Shared texts       {second['shared_rows']:,} of its {second['rows']:,} rows"
        yield f"New labels         {_listed(second['new_labels'])}"
        yield f"Missing labels     {_listed(second['missing_labels'])}"
    yield from ("", "     Rows   Share  Label")
    counts = list(summary["label_counts"].items())
    for name, count in counts[:SHOWN_LABELS]:
        yield f"{count:>9,} {count / rows:>7.1%}  {name}"
    if rest := counts[SHOWN_LABELS:]:
        yield f"and {len(rest):,} more, with {rest[-1][1]:,} to {rest[0][1]:,} rows; see --json"


def _listed(names: list[str]) -> str:
    return listed(names, 10) or "(none)"
