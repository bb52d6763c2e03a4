"""Label names: their clean form, their number, and their 0/1 matrix."""

import re
import string
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from mlclf.data import input_limits
from mlclf.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Invisible characters go, and full-width letters and digits become plain ones.
PLAIN = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\u2060\ufeff")) | {
    ord(plain) + 0xFEE0: plain for plain in string.ascii_letters + string.digits
}
CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def as_text(value: Any) -> str:
    """A cell as its author typed it: a missing value is empty, and the number 3.0 is "3"."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def as_texts(values: Sequence[Any]) -> Sequence[str]:
    """`as_text` for a whole column, at no cost where the cells are all text already."""
    return values if set(map(type, values)) <= {str} else list(map(as_text, values))


def clean_label(name: Any) -> str:
    """One spelling for names that look alike: no padding, plain spaces, composed accents."""
    return " ".join(unicodedata.normalize("NFC", as_text(name)).translate(PLAIN).split())


def clean_labels(names: Iterable[Any]) -> tuple[str, ...]:
    """A row's labels, cleaned, in order, without blanks or repeats."""
    return tuple(dict.fromkeys(filter(None, map(clean_label, names))))


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that none acts on a terminal."""
    return CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def check_label_count(count: int) -> None:
    if count > input_limits.MAX_LABELS:
        raise InputError(
            f"There are {count:,} distinct labels, and the limit is {input_limits.MAX_LABELS:,}. "
            "Is the label column the right one?"
        )


def label_matrix(labels: Sequence[Iterable[str]], classes: Iterable[str]) -> "csr_array":
    """The boolean [rows, classes] matrix. Labels outside `classes` are ignored."""
    import numpy as np
    from scipy.sparse import csr_array

    column = {name: index for index, name in enumerate(classes)}
    check_label_count(len(column))
    indices: list[int] = []
    ends = [0]
    for names in labels:
        indices += [column[name] for name in names if name in column]
        ends.append(len(indices))
    matrix = csr_array(
        (np.ones(len(indices), bool), np.array(indices, np.int32), np.array(ends, np.int32)),
        shape=(len(labels), len(column)),
    )
    matrix.sum_duplicates()  # also sorts the indices
    return matrix
