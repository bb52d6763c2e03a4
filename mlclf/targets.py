"""Labels in the forms that callers give them, and answers in the same forms."""

import functools
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from mlclf.data import check_label_count, clean_label, label_matrix
from mlclf.data.labels import as_text
from mlclf.errors import InputError

Form = Literal["lists", "names", "matrix", "sparse"]

_SEVERAL = list, tuple, set, frozenset, np.ndarray


class Targets(NamedTuple):
    matrix: sparse.csr_array  # bool [texts, classes]
    classes: list[Any]
    form: Form


def read_targets(
    labels: Any, texts: int, classes: Sequence[Any] | None = None, keep_unseen: bool = False
) -> Targets:
    """Read lists of names, single names or a 0/1 matrix.

    Where `classes` are known, other labels are dropped, or if told are kept in columns after them.
    """
    columns = list(labels.columns) if hasattr(labels, "columns") else None
    if columns is not None:
        labels = labels.to_numpy()
    elif not (sparse.issparse(labels) or isinstance(labels, np.ndarray)):
        if isinstance(labels, str) or not isinstance(labels, Iterable):
            raise InputError(f"Give labels for each text; got {labels!r}.")
        labels = list(labels)
    rows = labels.shape[0] if hasattr(labels, "shape") else len(labels)
    if rows != texts:
        raise InputError(f"There are {texts:,} texts but labels for {rows:,}.")
    if sparse.issparse(labels) or _is_indicator(labels, columns, classes):
        return _read_matrix(labels, columns, classes)
    single = not any(isinstance(row, _SEVERAL) for row in labels)
    names = [_clean(row) for row in labels]
    if classes is None:
        classes = _sorted(set(chain.from_iterable(names)))
    else:
        # A model fitted on numbers meets them again in a file as text.
        known = {as_text(name): name for name in classes}
        names = [[known.get(as_text(name), name) for name in row] for row in names]
        unseen = set(chain.from_iterable(names)) - set(classes) if keep_unseen else ()
        classes = [*classes, *sorted(unseen, key=str)]
    return Targets(label_matrix(names, classes), list(classes), "names" if single else "lists")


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
    return values.dtype.kind in "biufO" and bool(((values == 0) | (values == 1)).all())


def _read_matrix(labels: Any, columns: list[Any] | None, classes: Sequence[Any] | None) -> Targets:
    form: Form = "sparse" if sparse.issparse(labels) else "matrix"
    if form == "matrix" and (labels := np.asarray(labels)).dtype == object:
        labels = labels.astype(bool)
    matrix = sparse.csr_array(labels, copy=True)
    matrix.eliminate_zeros()
    matrix.sum_duplicates()
    if (matrix.data != 1).any():
        raise InputError("A label matrix may hold only 0 and 1.")
    check_label_count(matrix.shape[1])
    if classes is not None and len(classes) != matrix.shape[1]:
        raise InputError(f"Expected {len(classes)} label columns; got {matrix.shape[1]}.")
    if classes is not None and columns is not None and columns != list(classes):
        if set(columns) == set(classes):
            matrix = matrix[:, [columns.index(name) for name in classes]]
            matrix.sort_indices()
        elif list(classes) != list(range(len(classes))):
            raise InputError(f"The label columns are {columns}, but training's were {classes}.")
    return Targets(matrix.astype(bool), list(classes or columns or range(matrix.shape[1])), form)


def _clean(row: Any) -> list[Any]:
    try:
        names = map(_clean_name, row if isinstance(row, _SEVERAL) else [row])
        return [name for name in names if name != ""]
    except TypeError:
        raise InputError(f"Labels must be names or numbers; got {row!r}.") from None


@functools.lru_cache(maxsize=1 << 16, typed=True)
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


def label_lists(chosen: np.ndarray, scores: np.ndarray, classes: Sequence[Any]) -> list[list[Any]]:
    """Each text's chosen labels, likeliest first."""
    rows, columns = np.divmod(np.flatnonzero(chosen), chosen.shape[1])
    order = np.lexsort((-scores[rows, columns], rows))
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
