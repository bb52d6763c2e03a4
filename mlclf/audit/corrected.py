"""A data file with corrected labels, and with its other columns as they were."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mlclf.data import Records, clean_label, write_rows
from mlclf.data.columns import column_values
from mlclf.data.label_cells import Labels, holds_flags
from mlclf.data.table import Row


def write_corrected(
    path: Path | str,
    records: Records,
    corrections: Mapping[int, Labels],
    inputs: Iterable[Path | str] = (),
) -> None:
    labels = [corrections.get(row, own) for row, own in enumerate(records.dataset.labels)]
    # A file without a header gets one that says which column is the text.
    lone_text = not records.table.named and len(records.text_columns) == 1
    names = {records.text_columns[0]: "text"} if lone_text else {}
    label_cells, rows = _label_cells(records, labels), []
    # Rows that are not labelled yet come last, marked so that they are not taken to have none.
    label_cells += [dict.fromkeys(label_cells[0], "?")] * len(records.unlabelled_rows)
    for row, cells in zip(records.rows + records.unlabelled_rows, label_cells, strict=True):
        kept = {k: v for k, v in row.items() if k in cells or k not in records.label_columns}
        rows.append({names.get(key, key): value for key, value in kept.items()} | cells)
    write_rows(path, rows, inputs)


def _label_cells(records: Records, labels: Sequence[Labels]) -> list[Row]:
    """Each row's label cells: 0/1 columns if it had them or must say "not judged", else names."""
    columns = records.label_columns
    values = [column_values(records.rows, column) for column in columns]
    flagged = len(columns) > 1 and any(map(holds_flags, values))
    unjudged = records.dataset.unjudged or [()] * len(labels)
    if flagged or any(unjudged):
        flags = {name: name for name in sorted(set().union(*labels, *unjudged))}
        flags |= {clean_label(column): column for column in columns if flagged}
        return [
            {
                column: 1 if name in own else "?" if name in open_ else 0
                for name, column in flags.items()
            }
            for own, open_ in zip(labels, unjudged, strict=True)
        ]
    column = columns[0]
    if len(columns) > 1 or not records.table.named or column not in records.table.columns:
        column = "labels"
        while column in records.table.columns and column not in columns:
            column = f"corrected_{column}"
    return [{column: cell} for cell in _in_kind(labels, values[0])]


def _in_kind(labels: Sequence[Labels], before: list[Any]) -> list[Any]:
    """Lists of names, unless every cell held just one label and still does."""
    cells = {clean_label(cell): cell for cell in before if not isinstance(cell, list | dict)}
    if all(len(own) == 1 and own[0] in cells for own in labels):
        return [cells[own[0]] for own in labels]
    return list(map(list, labels))
