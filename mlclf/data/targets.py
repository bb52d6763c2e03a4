"""Labels in the forms that callers give them, as a value and a weight for each row and label."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress
from typing import Any, Literal

import numpy as np
from scipy import sparse

from mlclf.data.dataset import Dataset
from mlclf.data.labels import as_text, check_label_count, clean_label, label_matrix
from mlclf.errors import InputError

Form = Literal["lists", "names", "matrix", "sparse"]
Rows = np.ndarray | slice

_SEVERAL = list, tuple, set, frozenset, np.ndarray


@dataclass(frozen=True)
class Targets:
    """What every loss and metric is measured against.

    A cell's value runs from 0 to 1, so it can hold a teacher's soft label. Its weight is its
    row's, or 0 where the label was not judged.
    """

    values: sparse.csr_array  # float32 [rows, labels]; 0 where not judged
    unjudged: sparse.csr_array  # bool [rows, labels]
    row_weights: np.ndarray  # float32 [rows]
    classes: list[Any]
    form: Form = "lists"  # how the caller gave them, and so wants the answers

    @classmethod
    def of(cls, values: Any, classes: Sequence[Any] | None = None) -> "Targets":
        """From a matrix in which every cell is judged and every row weighs the same."""
        values = sparse.csr_array(values, dtype=np.float32)
        rows, labels = values.shape
        unjudged = sparse.csr_array(values.shape, dtype=bool)
        return cls(values, unjudged, np.ones(rows, np.float32), list(classes or range(labels)))

    @staticmethod
    def concatenate(parts: Sequence["Targets"]) -> "Targets":
        return replace(
            parts[0],
            values=sparse.vstack([part.values for part in parts], format="csr"),
            unjudged=sparse.vstack([part.unjudged for part in parts], format="csr"),
            row_weights=np.concatenate([part.row_weights for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.row_weights)

    def take(self, rows: Rows) -> "Targets":
        values, unjudged = self.values[rows], self.unjudged[rows]
        return replace(self, values=values, unjudged=unjudged, row_weights=self.row_weights[rows])

    def under(self, classes: Sequence[Any], aliases: Mapping[str, str] | None = None) -> "Targets":
        """With these columns, among which are its own or what they are aliases of.

        The others are false.
        """
        column = {name: index for index, name in enumerate(classes)}
        column |= {alias: column[name] for alias, name in (aliases or {}).items()}
        places = np.arange(len(self.classes)), [column[name] for name in self.classes]
        move = sparse.csr_array(
            (np.ones(len(places[0]), bool), places), (len(places[0]), len(classes))
        )
        values = (self.values @ move).sorted_indices().minimum(1)
        unjudged = (self.unjudged @ move) > (values > 0)
        return replace(self, values=values, unjudged=unjudged, classes=list(classes))

    def only(self, kept: np.ndarray) -> "Targets":
        """With the labels at which `kept` is true."""
        values, unjudged = self.values[:, kept], self.unjudged[:, kept]
        classes = list(compress(self.classes, kept))
        return replace(self, values=values, unjudged=unjudged, classes=classes)

    def first_labels(self, count: int) -> "Targets":
        return self.only(np.arange(len(self.classes)) < count)

    @cached_property
    def truth(self) -> sparse.csr_array:
        """True where a label applies, or a soft one more likely than not."""
        return self.values > 0.5

    def weights(self) -> np.ndarray:
        """Dense [rows, labels]."""
        return self.row_weights[:, None] * ~self.unjudged.toarray()

    def at(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values and the weights of these labels [rows, listed] of each row."""
        rows = np.arange(len(self))[:, None]
        values, unjudged = (own[rows, columns].toarray() for own in (self.values, self.unjudged))
        return values, self.row_weights[:, None] * ~unjudged

    @cached_property
    def judged(self) -> np.ndarray:
        """For each label, whether any row says yes or no to it."""
        return np.bincount(self.unjudged.indices, minlength=len(self.classes)) < len(self)

    def shares(self) -> np.ndarray:
        """How common each label is where it was judged, smoothed away from 0 and 1."""
        weights = self.row_weights.astype(float)
        return (weights @ self.values + 0.5) / (weights.sum() - weights @ self.unjudged + 1)

    def prior_logits(self, exclusive: bool) -> np.ndarray:
        """The logits that give each label its share, under a softmax or else a sigmoid."""
        shares = self.shares()
        return np.log(shares if exclusive else shares / (1 - shares))

    def label_counts(self) -> tuple[int, int]:
        """The fewest and the most labels that a row has, or may have where some are not judged."""
        counts, open_cells = np.diff(self.truth.indptr), np.diff(self.unjudged.indptr)
        known = counts[(open_cells == 0) | (counts > 0)]
        least = int(known.min()) if (open_cells == 0).any() else 0
        return least, int((counts + open_cells).max(initial=0))


def read_targets(
    labels: Any,
    rows: int,
    classes: Sequence[Any] | None = None,
    keep_unseen: bool = False,
    row_weights: Any = None,
    aliases: Mapping[str, str] | None = None,
) -> Targets:
    """Read a `Dataset`, lists of names, single names, or a 0/1 matrix with NaN for not judged.

    Where `classes` are known, other labels are dropped, or if told are kept in columns after them.
    `aliases` maps other spellings to the labels' names.
    """
    unjudged = None
    if isinstance(labels, Dataset):
        row_weights = labels.weights if row_weights is None else row_weights
        labels, unjudged = labels.labels, labels.unjudged
    columns = list(labels.columns) if hasattr(labels, "columns") else None
    if columns is not None:
        labels = labels.to_numpy(na_value=np.nan) if labels.isna().any(axis=None) else labels.values
    elif hasattr(labels, "__array__") and not isinstance(labels, Iterable):
        labels = np.asarray(labels)
    elif not (sparse.issparse(labels) or isinstance(labels, np.ndarray)):
        if isinstance(labels, str) or not isinstance(labels, Iterable):
            raise InputError(f"Give labels for each text; got {labels!r}.")
        labels = list(labels)
    given = labels.shape[0] if hasattr(labels, "shape") else len(labels)
    if given != rows:
        raise InputError(f"There are {rows:,} texts but labels for {given:,}.")
    if sparse.issparse(labels) or _is_indicator(labels, columns, classes):
        targets = _read_matrix(labels, columns, classes)
    else:
        targets = _read_names(labels, unjudged, classes, keep_unseen, aliases or {})
    return targets if row_weights is None else _weighted(targets, row_weights)


def _weighted(targets: Targets, given: Any) -> Targets:
    weights = np.asarray(given, np.float32)
    if weights.shape != (len(targets),):
        raise InputError(f"Give a weight for each of {len(targets):,} rows; got {weights.shape}.")
    for row in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0))):
        raise InputError(f"A weight must be 0 or more; text {row} has {weights[row]}.")
    if len(weights) and not weights.any():
        raise InputError("Every row has a weight of zero.")
    return replace(targets, row_weights=weights)


def _read_names(
    labels: Any,
    unjudged: Sequence[Any] | None,
    classes: Sequence[Any] | None,
    keep_unseen: bool,
    aliases: Mapping[str, str],
) -> Targets:
    # A model fitted on numbers meets them again in a file as text.
    spellings = {**aliases, **{as_text(name): name for name in classes or ()}}

    def named(rows: Sequence[Any]) -> list[list[Any]]:
        lists = [_clean(row) for row in rows]
        return (
            [[spellings.get(as_text(n), n) for n in row] for row in lists] if spellings else lists
        )

    true, not_judged = named(labels), named(unjudged) if unjudged else [[]] * len(labels)
    if classes is None:
        classes = _sorted(set(chain(*true, *not_judged)))
    elif keep_unseen:
        classes = [*classes, *sorted(set(chain(*true)) - set(classes), key=str)]
    truth = label_matrix(true, classes)
    single = not any(isinstance(row, _SEVERAL) for row in labels)
    return replace(
        Targets.of(truth, classes),
        unjudged=label_matrix(not_judged, classes) > truth,
        form="names" if single else "lists",
    )


def _is_indicator(labels: Any, columns: list[Any] | None, classes: Sequence[Any] | None) -> bool:
    """Whether it is an array of numbers with several columns, or such rows of zeros and ones."""
    if not len(labels) or not isinstance(labels[0], list | tuple | np.ndarray):
        return False
    width = len(labels[0])
    if isinstance(labels, list) and classes is not None and width != len(classes):
        return False  # lists of ids
    if width == 1 and (columns is None or columns != list(classes or columns)):
        return False  # a column of single labels
    if not width or any(not hasattr(row, "__len__") or len(row) != width for row in labels):
        return False
    values = np.asarray(labels)
    if isinstance(labels, np.ndarray) and values.dtype.kind in "biuf" and width > 1:
        return True
    if values.dtype.kind not in "biufO":
        return False
    return bool(((values == 0) | (values == 1) | (values != values)).all())


def _read_matrix(labels: Any, columns: list[Any] | None, classes: Sequence[Any] | None) -> Targets:
    form: Form = "sparse" if sparse.issparse(labels) else "matrix"
    if form == "matrix" and (labels := np.asarray(labels)).dtype == object:
        labels = labels.astype(np.float32)
    matrix = sparse.csr_array(labels, dtype=np.float32, copy=True)
    matrix.sum_duplicates()
    check_label_count(matrix.shape[1])
    if classes is not None and len(classes) != matrix.shape[1]:
        raise InputError(f"Expected {len(classes)} label columns; got {matrix.shape[1]}.")
    if classes is not None and columns is not None and columns != list(classes):
        if set(columns) == set(classes):
            matrix = matrix[:, [columns.index(name) for name in classes]]
            matrix.sort_indices()
        elif list(classes) != list(range(len(classes))):
            raise InputError(f"The label columns are {columns}, but training's were {classes}.")
    unjudged = sparse.csr_array(
        (np.isnan(matrix.data), matrix.indices, matrix.indptr), matrix.shape, copy=True
    )
    matrix.data[unjudged.data] = 0
    for part in matrix, unjudged:
        part.eliminate_zeros()
    if (matrix.data != 1).any():
        raise InputError("A label matrix may hold only 0 and 1, and NaN for not judged.")
    return replace(Targets.of(matrix, classes or columns), unjudged=unjudged, form=form)


def _clean(row: Any) -> list[Any]:
    try:
        names = map(_clean_name, row if isinstance(row, _SEVERAL) else [row])
        return [name for name in names if name != ""]
    except TypeError:
        raise InputError(f"Labels must be names or numbers; got {row!r}.") from None


@functools.lru_cache(maxsize=1 << 17, typed=True)
def _clean_name(name: Any) -> Any:
    """Numbers stay numbers, so that answers compare equal to what was given."""
    if type(name).__name__ == "NAType":  # pandas' missing value, which refuses to be compared
        return ""
    name = name.item() if isinstance(name, np.generic) else name
    return name if isinstance(name, int | float) and name == name else clean_label(name)


def _sorted(classes: set[Any]) -> list[Any]:
    try:
        return sorted(classes)
    except TypeError:
        raise InputError("The labels mix numbers and names. Give one kind.") from None


def label_lists(
    chosen: np.ndarray, scores: np.ndarray, classes: Sequence[Any], listed: np.ndarray | None = None
) -> list[list[Any]]:
    """Each text's chosen labels, likeliest first. `listed` says which label each cell is of."""
    rows, columns = np.divmod(np.flatnonzero(chosen), chosen.shape[1])
    order = np.lexsort((-scores[rows, columns], rows))
    columns = columns if listed is None else listed[rows, columns]
    lists: list[list[Any]] = [[] for _ in range(len(chosen))]
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        lists[row].append(classes[column])
    return lists


def in_form(lists: list[list[Any]], classes: Sequence[Any], form: Form) -> Any:
    """Label lists in the form that `fit` was given. A single name is None where there is none."""
    if form == "lists":
        return lists
    if form == "names":
        return np.array([names[0] if names else None for names in lists])
    matrix = label_matrix(lists, classes).astype(int)
    return matrix if form == "sparse" else matrix.toarray()
