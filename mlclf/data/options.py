"""What a user may say about a file. Whatever is left out is worked out from the file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

BlankLabels = Literal["none", "unlabelled"]


@dataclass(frozen=True)
class Layout:
    """How a file was read, for a model to remember. It holds names, and never a cell."""

    text_columns: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()
    label_separator: str | None = None  # as in `ReadOptions`; None if the file showed none
    feature_columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in "text_columns", "label_columns", "feature_columns":  # JSON gives lists
            object.__setattr__(self, name, tuple(getattr(self, name)))

    def knowing(self, labels: Sequence[Any]) -> "Layout":
        """If each label had a 0/1 column, then a later file may have one for any of these."""
        known = dict.fromkeys(map(str, labels))
        if known.keys().isdisjoint(self.label_columns):
            return self
        return replace(self, label_columns=tuple(dict.fromkeys(self.label_columns) | known))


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
    blank_labels: BlankLabels | None = None  # whether a blank is "no label" or "not labelled yet"
    weight_column: str | None = None
    feature_columns: tuple[str, ...] = ()  # categories or numbers to use beside the text
    remembered: Layout | None = None  # a model's layout, which the options above override
    flags_are_labels: bool = False  # whether a 0/1 column is a label's, even a lone or a new one
