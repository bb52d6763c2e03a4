"""Parquet files, a batch of rows at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from mlclf.data.table import Row
from mlclf.errors import InputError, import_extra


def parquet_rows(name: str, file: Path | BinaryIO) -> Iterator[Row]:
    arrow, parquet = import_extra("pyarrow", "parquet"), import_extra("pyarrow.parquet", "parquet")
    try:
        source = parquet.ParquetFile(file)
        schema = arrow.schema([_in_microseconds(arrow, field) for field in source.schema_arrow])
        for batch in source.iter_batches(4096):
            yield from batch.cast(schema, safe=False).to_pylist()
    except arrow.ArrowException as error:
        raise InputError(f"{name} is a damaged Parquet file: {error}") from error


def _in_microseconds(arrow: Any, field: Any) -> Any:
    """Python's own times end at microseconds, and pyarrow needs pandas for anything finer."""
    kind, types = field.type, arrow.types
    if types.is_struct(kind):
        kind = arrow.struct([_in_microseconds(arrow, inner) for inner in kind])
    elif types.is_list(kind) or types.is_large_list(kind):
        kind = arrow.large_list(_in_microseconds(arrow, kind.value_field))
    elif types.is_timestamp(kind) and kind.unit == "ns":
        kind = arrow.timestamp("us", kind.tz)
    elif getattr(kind, "unit", None) == "ns":
        kind = arrow.time64("us") if types.is_time(kind) else arrow.duration("us")
    return field.with_type(kind)
