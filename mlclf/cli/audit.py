"""`mlclf audit`: a sheet of doubtful rows for review, and then a corrected file."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from mlclf.catalog import DEFAULT_MODEL
from mlclf.cli.app import command
from mlclf.cli.options import Assignments, TaxonomyFile, TrainFile, parse_assignments
from mlclf.cli.reading import Reading
from mlclf.cli.sheets import Sheet

log = logging.getLogger(__name__)


@command
def audit(
    file: TrainFile,
    reading: Reading,
    destination: Sheet,
    apply: Annotated[
        Path | None, Option(metavar="SHEET", help="Write the data as a reviewed sheet corrects it.")
    ] = None,
    new_labels: Annotated[
        bool, Option("--new-labels", help="Let the sheet bring in labels that the data lacks.")
    ] = False,
    top: Annotated[int | None, Option(min=1, help="List only the N most doubtful rows.")] = None,
    folds: Annotated[int, Option(min=2, help="Each is judged by a model of the others.")] = 5,
    model: Annotated[
        str | None, Option(metavar="NAME", help="The judge; by default the quick wide path.")
    ] = None,
    taxonomy: TaxonomyFile = None,
    assignments: Assignments = None,
    seed: Annotated[int, Option(min=0, help="Seeds the folds and the models.")] = 0,
) -> None:
    """Rank the rows whose labels are probably wrong or missing, or apply their review."""
    from mlclf.audit.corrected import write_corrected
    from mlclf.audit.sheet import read_corrections, write_sheet
    from mlclf.data import read_records
    from mlclf.data.taxonomy_file import read_taxonomy

    destination.check([file])
    records = read_records(file, reading.options)
    data = records.dataset
    if apply:
        names = read_taxonomy(taxonomy).names if taxonomy else []
        corrections = read_corrections(apply, data, new_labels, names)
        write_corrected(destination.output or "-", records, corrections, inputs=[file, apply])
        log.info(f"Changed the labels of {len(corrections):,} of {len(data):,} rows.")
        return

    from mlclf import make_classifier
    from mlclf.audit.suspects import find_suspects

    settings = ({} if model else {"preset": "fast"}) | {"seed": seed, "taxonomy": taxonomy}
    judge = make_classifier(model or DEFAULT_MODEL, **settings | parse_assignments(assignments))
    suspects = find_suspects(data, judge, folds, seed)
    write_sheet(destination.output, data, suspects[:top], inputs=[file])
    log.info(
        f"The models disagree with {len(suspects):,} of {len(data):,} rows. In the sheet, edit "
        "'labels' or put x under 'accept'; then run this again with --apply SHEET -o NEW_FILE."
    )
