"""Texts and labels as Python callers give them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mlclf.data.columns import feature_columns, quoted, text_columns
from mlclf.data.dataset import Dataset, Labels
from mlclf.data.formats.frame import frame_table
from mlclf.data.labels import as_text
from mlclf.data.options import Layout, ReadOptions
from mlclf.data.read import report_reading, row_texts
from mlclf.data.row_text import columns_of
from mlclf.data.table import Table
from mlclf.data.targets import Targets, read_targets
from mlclf.data.taxonomy import RowError, Taxonomy
from mlclf.errors import InputError

Texts = Iterable[str] | Iterable[Mapping[str, Any]] | Dataset


class Examples(NamedTuple):
    texts: list[str]
    labels: Any  # in any form that `read_targets` takes, or as it gives them
    row_weights: Any = None
    unlabelled: Sequence[str] = ()
    layout: Layout | None = None

    @classmethod
    def of(
        cls, texts: Any, labels: Any = None, row_weights: Any = None, like: Layout | None = None
    ) -> "Examples":
        """From texts and their labels, or from a `Dataset` alone. `like` is a model's layout."""
        if isinstance(texts, Dataset):
            given, layout = texts if labels is None else labels, texts.layout
            examples = cls(as_texts(texts, like), given, row_weights, texts.unlabelled, layout)
        elif like is None and len(getattr(texts, "columns", ())) > 1:
            own, layout = _whole_frame(texts, labels)
            examples = cls(own, labels, row_weights, (), layout)
        else:
            examples = cls(as_texts(texts, like), labels, row_weights)
        if examples.layout or not (features := tuple(columns_of(next(iter(examples.texts), "")))):
            return examples
        return examples._replace(layout=Layout(feature_columns=features))

    def to_learn(self, taxonomy: Taxonomy) -> tuple[Taxonomy, Targets]:
        """The taxonomy with the labels that it lacks, and the targets under that."""
        taxonomy, targets = _matched(taxonomy, self._read(None, False, taxonomy))
        taxonomy = taxonomy.including(list(map(taxonomy.spelt, targets.classes)))
        placed = targets.under(taxonomy.names, taxonomy.aliases)
        targets = self._completed(placed, targets, taxonomy)
        return taxonomy.learnt_from(targets), targets

    def targets(self, taxonomy: Taxonomy, keep_unseen: bool = False) -> Targets:
        """Under a known taxonomy. Other labels are dropped, or if told are kept after its own."""
        names, columns = taxonomy.names, map(taxonomy.spelt, getattr(self.labels, "columns", ()))
        named = {column for column in columns if isinstance(column, str)}
        if not named or not (named <= set(names) or named >= set(names)):
            targets = self._read(names, keep_unseen, taxonomy)
            return self._completed(targets, None, taxonomy)
        targets = self._read(None, False, taxonomy)  # a DataFrame, with fewer or more columns
        classes = list(dict.fromkeys([*names, *map(taxonomy.spelt, targets.classes)]))
        placed = self._completed(targets.under(classes, taxonomy.aliases), targets, taxonomy)
        return placed if keep_unseen else placed.first_labels(len(names))

    def _read(self, names: list[Any] | None, keep_unseen: bool, taxonomy: Taxonomy) -> Targets:
        if isinstance(self.labels, Targets):
            return self.labels
        rows, weights = len(self.texts), self.row_weights
        return read_targets(self.labels, rows, names, keep_unseen, weights, taxonomy.aliases)

    def _completed(self, targets: Targets, read: Targets | None, taxonomy: Taxonomy) -> Targets:
        """`read` are the targets in the caller's own columns, if those may be fewer."""
        data = self.labels if isinstance(self.labels, Dataset) else Dataset([], [])
        asked = data.asked
        if read is not None and read.form == "matrix" and read.classes != targets.classes:
            asked = [tuple(read.classes)] * len(read)
        try:
            return taxonomy.complete(
                targets, _asked_cells(asked, targets.classes, taxonomy) if asked else None
            )
        except RowError as error:
            if origin := data.origins and data.origins[error.row]:
                raise InputError(f"{origin[0]}, line {origin[1]}: the row {error.fault}") from None
            raise InputError(str(error)) from None


def _matched(taxonomy: Taxonomy, targets: Targets) -> tuple[Taxonomy, Targets]:
    """Labels given as numbers are those that the taxonomy spells so.

    If it spells none, then a matrix with no column names has the taxonomy's labels, in order.
    """
    numbers = {as_text(label): label for label in targets.classes if not isinstance(label, str)}
    names, columns = taxonomy.names, len(targets.classes)
    if not (names and numbers):
        return taxonomy, targets
    is_bare = targets.form in ("matrix", "sparse") and targets.classes == list(range(columns))
    if is_bare and numbers.keys().isdisjoint([*map(as_text, names), *taxonomy.aliases]):
        if columns != len(names):
            raise InputError(
                f"The taxonomy has {len(names)} labels, but the matrix has {columns} columns. "
                "Give a DataFrame that names them."
            )
        return taxonomy, replace(targets, classes=list(names))
    aliased = set(taxonomy.aliases.values())  # these stay as their aliases spell them
    names = [name if name in aliased else numbers.get(as_text(name), name) for name in names]
    classes = [as_text(own) if as_text(own) in aliased else own for own in targets.classes]
    return replace(taxonomy, names=names), replace(targets, classes=classes)


def _asked_cells(asked: list[Labels | None], classes: list[Any], taxonomy: Taxonomy) -> np.ndarray:
    """[rows, labels]. A list of names speaks for every label, and for a parent by its children."""
    parents = set(taxonomy.parents.values())

    @cache
    def row(names: Labels | None) -> np.ndarray:
        if names is None:
            return np.array([name not in parents for name in classes])
        spelt = {as_text(taxonomy.spelt(name)) for name in names}
        return np.array([as_text(name) in spelt for name in classes])

    return np.stack(list(map(row, asked)))


def as_dataset(texts: Sequence[str], targets: Targets) -> Dataset:
    def names(matrix: sparse.csr_array) -> list[tuple[Any, ...]]:
        return [tuple(targets.classes[column] for column in row) for row in matrix.tolil().rows]

    weights = None if (targets.row_weights == 1).all() else targets.row_weights.tolist()
    data = Dataset(list(texts), names(targets.truth), [], names(targets.unjudged), weights)
    columns = columns_of(next(iter(texts), ""))
    return replace(data, features={c: [columns_of(t).get(c, "") for t in texts] for c in columns})


def as_texts(texts: Any, like: Layout | None = None) -> list[str]:
    """Strings, from a sequence of them, a `Dataset`, a DataFrame or a sequence of mappings.

    Columns are read as a model with this layout needs them.
    """
    if isinstance(texts, Dataset):
        texts = texts.texts
    elif isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable):
        raise InputError(f"Give a list of texts; got one {type(texts).__name__}.")
    elif len(shape := list(getattr(texts, "shape", ()))) > 1:
        if shape[1] > 1 and hasattr(texts, "itertuples"):
            return _table_texts(frame_table(texts), like)
        if shape[1] != 1:
            raise InputError(f"Give one column of texts; got {shape[1]}.")
        texts = np.asarray(texts)[:, 0]
    texts = list(texts)
    if others := [row for row, text in enumerate(texts) if not isinstance(text, str)]:
        for row in others:
            if not isinstance(texts[row], Mapping):
                raise InputError(f"Text {row} is {texts[row]!r}, and not a string.")
        table = Table("The input", "objects", [dict(texts[row]) for row in others])
        for row, text in zip(others, _table_texts(table, like), strict=True):
            texts[row] = text
    if features := like and like.feature_columns:
        for row, text in enumerate(texts):
            if missing := [name for name in features if name not in columns_of(text)]:
                raise InputError(
                    f"Text {row} comes without {quoted(missing)}, which the model uses beside the "
                    "text. Give each row's columns by name; a cell may be blank."
                )
    return texts


def _table_texts(table: Table, like: Layout | None) -> list[str]:
    if not table.head:
        return []
    options = ReadOptions(remembered=like)
    table.features = feature_columns(table, options)
    return row_texts(list(table.rows), text_columns(table, options, table.features.values()), table)


def _whole_frame(frame: Any, labels: Any) -> tuple[list[str], Layout]:
    """As in scikit-learn every column is an input, so those that hold no text are features."""
    table = frame_table(frame)
    answers = map(str, getattr(labels, "columns", [getattr(labels, "name", None)]))
    if leaked := [column for column in answers if column in table.columns]:
        raise InputError(f"{quoted(leaked)} is among the inputs and the labels. Leave it out of X.")
    columns = text_columns(table, ReadOptions(), ())
    table.features = {column: column for column in table.columns if column not in columns}
    texts = row_texts(list(table.rows), columns, table)
    report_reading(table, len(texts), columns)
    return texts, Layout(tuple(columns), feature_columns=tuple(table.features))
