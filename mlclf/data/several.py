"""Reading several labelled sources as one data set, each in its own format and columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mlclf.data.columns import flag_columns, has_column
from mlclf.data.dataset import Dataset
from mlclf.data.flags import flag
from mlclf.data.formats import open_table
from mlclf.data.names import names_labels
from mlclf.data.options import ReadOptions
from mlclf.data.read import DEFAULTS, records_of
from mlclf.data.table import Table
from mlclf.errors import InputError


def read_datasets(
    sources: Sequence[Any], options: ReadOptions = DEFAULTS, known: Sequence[Any] = ()
) -> Dataset:
    """The rows of each source in turn. A label that one never asks about is not judged there.

    A column that the options name need be in only some of them. `known` are the labels of a model,
    or of other rows, that these are to join.
    """
    if not sources:
        raise InputError("Give at least one file of labelled texts.")
    tables = [open_table(source, options, labelled=True) for source in sources]
    if known or len(tables) > 1:
        options = replace(options, flags_are_labels=not _is_binary(tables, options, known))
    parts: list[Dataset] = []
    for table in tables:
        own = _for_table(table, tables, options)
        if parts and not own.remembered and (first := parts[0].layout):
            own = replace(own, remembered=replace(first, feature_columns=()))
        parts.append(records_of(table, own).dataset)
    return Dataset.concatenate(parts)


def _is_binary(tables: list[Table], options: ReadOptions, known: Sequence[Any]) -> bool:
    """Whether 0 and 1 are the two classes of one task, and not answers about several labels."""
    others = *options.feature_columns, options.weight_column
    flags = [[c for c in flag_columns(t.head, t.columns) if c not in others] for t in tables]
    asked = {
        column
        for table, own in zip(tables, flags, strict=True)
        for column in own
        if table.named and not names_labels(column)
    }
    return all(flags) and len(asked) < 2 and all(flag(name) is not None for name in known)


def _for_table(table: Table, tables: list[Table], options: ReadOptions) -> ReadOptions:
    """The options, less the columns that only other tables have."""

    def kept(columns: Sequence[str]) -> tuple[str, ...]:
        return tuple(
            column
            for column in columns
            if has_column(table, column) or not any(has_column(t, column) for t in tables)
        )

    weights = kept([options.weight_column] if options.weight_column else [])
    return replace(
        options,
        text_columns=kept(options.text_columns),
        label_columns=kept(options.label_columns),
        feature_columns=kept(options.feature_columns),
        weight_column=weights[0] if weights else None,
    )
