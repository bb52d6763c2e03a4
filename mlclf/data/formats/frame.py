"""A pandas DataFrame."""

from typing import Any

from mlclf.data.labels import printable
from mlclf.data.table import Table
from mlclf.errors import InputError


def frame_table(frame: Any) -> Table:
    columns = list(map(str, frame.columns))
    if len(set(columns)) < len(columns):
        raise InputError(f"The DataFrame repeats a column name: {printable(', '.join(columns))}.")
    values = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    rows = (dict(zip(columns, map(_plain, row), strict=True)) for row in values)
    named = any(isinstance(column, str) for column in frame.columns)
    return Table("the DataFrame", "a table", rows, columns, named)


def _plain(value: Any) -> Any:
    """pandas holds the lists of a Parquet file as arrays."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if getattr(value, "ndim", 0):
        return list(map(_plain, value)) if value.dtype == object else value.tolist()
    return value
