"""`mlclf features`: the terms that bootstrap voting ranks highest."""

from typing import Annotated

from typer import Option

from mlclf.cli.app import command
from mlclf.cli.options import AsJson, Assignments, TrainFile, parse_assignments
from mlclf.cli.reading import Reading
from mlclf.cli.tables import print_json, print_table


@command
def features(
    file: TrainFile,
    reading: Reading,
    top: Annotated[int, Option(min=1, help="Terms to show, overall and for each label.")] = 15,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Rank the terms by bootstrap voting, overall and for each label."""
    from mlclf.data.targets import read_targets
    from mlclf.fitting import configuration
    from mlclf.selection.terms import SelectionSettings, rank_terms
    from mlclf.settings import pick
    from mlclf.text.corpus import Corpus, TextSettings

    given = configuration.check("linear", parse_assignments(assignments))
    data = reading.dataset(file)
    corpus, targets = Corpus(data.texts, pick(TextSettings, given)), read_targets(data, len(data))
    view = "chars" if given.get("tokens") == "chars" else "words"
    ranked = rank_terms(
        corpus, targets, view, pick(SelectionSettings, given), given.get("seed", 0), top
    )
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
