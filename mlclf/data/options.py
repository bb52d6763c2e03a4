"""What a user may say about a file. Whatever is left out is worked out from the file."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ReadOptions:
    """Columns are given by name or by number from 1; `a.b` reaches into nested JSON."""

    text_columns: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()
    label_separator: str | None = None  # also "space", "tab" or "none"
    label_names: Path | str | None = None  # a file that names the label ids
    merge_rows: bool | None = None  # whether the file has one row per text and label
    header: bool | None = None
    delimiter: str | None = None  # also "tab", or "none" for one text per line
    overflow_column: str | None = None  # takes the surplus cells of a row that has too many
    sheet: str | None = None
    encoding: str | None = None
