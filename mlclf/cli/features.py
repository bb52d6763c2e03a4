"""`mlclf features`: the terms that bootstrap voting ranks highest."""

from typing import Annotated

from typer import Option

from mlclf.cli.app import command
from mlclf.cli.reading import Reading
from mlclf.cli.tables import print_json, print_table
from mlclf.cli.training import AsJson, Assignments, TrainFile, parse_assignments


@command
def features(
    file: TrainFile,
    reading: Reading,
    top: Annotated[int, Option(min=1, help="Terms to show, overall and for each label.")] = 15,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Rank the terms by bootstrap voting, overall and for each label."""
    from mlclf import configuration
    from mlclf.selection.ranking import rank_terms

    given = configuration.check("linear", parse_assignments(assignments))
    data = reading.dataset(file)
    ranked = rank_terms(data.texts, data.labels, given, top)
    if as_json:
        print_json(ranked)
        return
    print_table(["term", "share of all votes"], (list(row.values()) for row in ranked["overall"]))
    print()
    rows = [
        (label, "  ".join(f"{row['term']} {row['weight']:.2f}" for row in terms))
        for label, terms in ranked["labels"].items()
    ]
    print_table(["label", "terms, with the share of resamples that voted for each"], rows, (0, 1))
