"""The options shared by every command that trains."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mlclf.cli.reading import Reading
from mlclf.errors import InputError

if TYPE_CHECKING:
    from mlclf.data import Dataset, Layout
    from mlclf.data.row_text import RowText

TrainFile = Annotated[
    str, Argument(help="Labelled texts: a file, a folder, or - for standard input.")
]
ModelFolder = Annotated[Path, Argument(help="A folder written by train or search.")]
Output = Annotated[Path, Option("--output", "-o", help="The folder to save the model in.")]
ModelName = Annotated[
    str | None, Option("--model", metavar="NAME", help="text-cnnm, or another of `mlclf models`.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Everything = Annotated[bool, Option("--all", help="Print every row, and not just the main ones.")]
Metric = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="What to tune for: micro_f1 (default), macro_f1, jaccard, hamming_loss or "
        "subset_accuracy.",
    ),
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A setting that `mlclf models NAME` lists."),
]
TaxonomyFile = Annotated[
    Path | None, Option(metavar="FILE", help="The labels' names, and what is known of them.")
]
Cells = Annotated[
    list[str] | None,
    Option("--cell", metavar="COLUMN=VALUE", help="With --text, a feature column's value."),
]


@dataclass
class Training:
    dev: Annotated[
        str | None, Option(metavar="FILE", help="Validation texts; else some are split off.")
    ] = None
    assignments: Assignments = None
    config: Annotated[Path | None, Option(metavar="FILE.toml", help="A file of settings.")] = None
    taxonomy: TaxonomyFile = None
    metric: Metric = None
    seed: Annotated[int | None, Option(help="Seeds every random choice (default 0).")] = None
    device: Annotated[str | None, Option(metavar="NAME", help="auto, cpu or cuda.")] = None

    def settings(self, model: str | None = None) -> dict[str, Any]:
        """What the user gave, unchecked, any model under "model". Options beat the file."""
        from mlclf.fitting.configuration import read_config

        named = "taxonomy", "metric", "seed", "device"
        options = {"model": model} | {key: getattr(self, key) for key in named}
        given = read_config(self.config) if self.config else {}
        given |= parse_assignments(self.assignments)
        return given | {key: value for key, value in options.items() if value is not None}

    def validation(self, reading: Reading, like: "Dataset") -> "Dataset | None":
        return None if self.dev is None else reading.beside(self.dev, like)


def given_texts(
    texts: list[str], cells: list[str] | None, layout: "Layout | None"
) -> list["RowText"]:
    """The texts of --text, each with the features of --cell."""
    from mlclf.data.row_text import with_columns

    wanted = layout.feature_columns if layout else ()
    columns = {name: value for name, _, value in (cell.partition("=") for cell in cells or ())}
    for name in columns.keys() - wanted:
        raise InputError(f"The model uses no column {name!r}. It uses {list(wanted) or 'none'}.")
    for name in (name for name in wanted if name not in columns):
        raise InputError(
            f"The model uses {name!r} beside the text. Add --cell {name}=VALUE; it may be blank."
        )
    return [with_columns(text, columns) for text in texts]


def parse_assignments(assignments: list[str] | None) -> dict[str, Any]:
    settings = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE; got {assignment!r}.")
        settings[key.strip().replace("-", "_")] = value.strip()
    return settings
