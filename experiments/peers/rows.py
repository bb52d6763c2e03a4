"""A data set as the peers see it: raw texts, and a row of label flags for each."""

import gzip
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import rjieba
from sklearn.preprocessing import MultiLabelBinarizer

Scorer = Callable[[list[str]], np.ndarray]
Records = tuple[list[str], list[tuple[str, ...]]]
_CHINESE, _WORD_OR_MARK = re.compile(r"[\u4e00-\u9fff]"), re.compile(r"\w+|[^\w\s]")


@dataclass(frozen=True)
class Rows:
    texts: list[str]
    flags: np.ndarray

    def __getitem__(self, which: slice | np.ndarray) -> "Rows":
        places = np.arange(len(self.texts))[which]
        return Rows([self.texts[place] for place in places], self.flags[places])

    def __add__(self, more: "Rows") -> "Rows":
        return Rows(self.texts + more.texts, np.concatenate([self.flags, more.flags]))

    @property
    def chinese(self) -> bool:
        return any(map(_CHINESE.search, self.texts[:50]))


def read(folder: Path, split: str, seed: int | None = None) -> Records:
    """The texts and labels of one file, uncleaned. A seed shuffles them."""
    with gzip.open(folder / f"{split}.jsonl.gz", "rt", encoding="utf-8") as file:
        found = list(map(json.loads, file))
    if seed is not None:
        found = [found[place] for place in np.random.default_rng(seed).permutation(len(found))]
    return [row["text"] for row in found], [tuple(row["labels"]) for row in found]


def flagged(*parts: Records) -> list[Rows]:
    """Each part, with a column for every label of any of them."""
    columns = MultiLabelBinarizer().fit(chain.from_iterable(labels for _, labels in parts))
    return [Rows(texts, columns.transform(labels).astype(bool)) for texts, labels in parts]


def words(text: str) -> list[str]:
    lower = text.lower()
    if _CHINESE.search(lower):
        return list(filter(str.strip, rjieba.cut(lower)))
    return _WORD_OR_MARK.findall(lower)
