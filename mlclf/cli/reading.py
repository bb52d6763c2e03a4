"""The options shared by every command that reads a data file."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from mlclf.data import Dataset, ReadOptions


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

    @property
    def options(self) -> "ReadOptions":
        from mlclf.data import ReadOptions

        given = asdict(self)
        texts, labels = given.pop("text_column"), given.pop("label_column")
        return ReadOptions(tuple(texts or ()), tuple(labels or ()), **given)

    def dataset(self, path: Path | str) -> "Dataset":
        from mlclf.data import read_dataset

        return read_dataset(path, self.options)
