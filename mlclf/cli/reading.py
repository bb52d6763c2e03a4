"""The options shared by every command that reads a data file."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

if TYPE_CHECKING:
    from mlclf.data import Dataset, Layout, ReadOptions
    from mlclf.inference.model import Model


def _option(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text)


@dataclass
class Reading:
    text_column: Annotated[
        list[str] | None,
        _option("COLUMN", "The text's column, by name or number. Repeat it to join several."),
    ] = None
    label_column: Annotated[
        list[str] | None,
        _option("COLUMN", "The labels' column. Repeat it for several, such as 0/1 columns."),
    ] = None
    label_separator: Annotated[
        str | None, _option("TEXT", "What joins the labels in a cell; also 'space' or 'none'.")
    ] = None
    label_names: Annotated[
        Path | None, _option("FILE", "Names for label ids: one a line, counted from 0.")
    ] = None
    merge_rows: Annotated[
        bool | None, Option(help="Whether the file has one row per text and label.")
    ] = None
    header: Annotated[bool | None, Option(help="Whether the first row names the columns.")] = None
    delimiter: Annotated[
        str | None, _option("CHAR", "What separates cells; also 'tab', or 'none' for plain lines.")
    ] = None
    overflow_column: Annotated[
        str | None, _option("COLUMN", "The column that holds unquoted delimiters.")
    ] = None
    sheet: Annotated[str | None, _option("NAME", "The sheet of a workbook.")] = None
    encoding: Annotated[str | None, _option("NAME", "The file's encoding.")] = None
    blank_labels: Annotated[
        Literal["none", "unlabelled"] | None,
        Option(help="Whether a blank label cell means no label, or not labelled yet."),
    ] = None
    weight_column: Annotated[str | None, _option("COLUMN", "The column of row weights.")] = None
    feature_column: Annotated[
        list[str] | None,
        _option("COLUMN", "A category or number to use beside the text. May be repeated."),
    ] = None

    @property
    def options(self) -> "ReadOptions":
        return self.like(None)

    def like(self, layout: "Layout | None") -> "ReadOptions":
        """The options given, and for the rest the layout that a model remembers."""
        from mlclf.data import ReadOptions

        given = asdict(self)
        for role in "text", "label", "feature":
            given[f"{role}_columns"] = tuple(given.pop(f"{role}_column") or ())
        return ReadOptions(**given, remembered=layout)

    def dataset(self, path: Path | str, layout: "Layout | None" = None) -> "Dataset":
        from mlclf.data import read_dataset

        return read_dataset(path, self.like(layout))

    def beside(self, path: str, training: "Dataset") -> "Dataset":
        """A file to judge on, whose 0/1 columns may be other than the training files'."""
        from mlclf.data import read_datasets

        return read_datasets([path], self.like(training.layout), training.classes)

    def datasets(self, paths: list[str], model: "Model | None" = None) -> "Dataset":
        """Several files as one, for a new model or for updating this one."""
        from mlclf.data import read_datasets

        layout, known = (model.layout, model.classes) if model else (None, [])
        return read_datasets(paths, self.like(layout), known)
