"""Labelled texts."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TypeVar

from mlclf.data.options import Layout
from mlclf.data.row_text import columns_of, with_columns

Labels = tuple[str, ...]
Origin = tuple[str, int]  # a file, and the line of it that a row starts on
Item = TypeVar("Item")


@dataclass(repr=False)
class Dataset:
    """Texts, and for each the names of its labels."""

    texts: list[str]
    labels: list[Labels]
    unlabelled: list[str] = field(default_factory=list)  # not labelled yet, and not in `texts`
    unjudged: list[Labels] | None = None  # for each row, the labels that are neither yes nor no
    weights: list[float] | None = None
    features: dict[str, list[str]] = field(default_factory=dict)  # by column, each row's cell
    layout: Layout | None = field(default=None, compare=False)  # how its file was read
    # For each row of 0/1 columns or yes/no answers, the labels that its file asks about.
    asked: list[Labels | None] | None = field(default=None, compare=False)
    origins: list[Origin | None] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.features:
            rows = zip(self.texts, *self.features.values(), strict=True)
            cells = ((text, dict(zip(self.features, own, strict=True))) for text, *own in rows)
            self.texts = [t if columns_of(t) == own else with_columns(t, own) for t, own in cells]

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"Dataset({len(self):,} rows, {len(self.classes):,} labels)"

    @property
    def classes(self) -> list[str]:
        """The distinct label names, sorted, with those that are not judged."""
        return sorted(set().union(*set(self.labels), *set(self.unjudged or ())))

    def take(self, rows: Iterable[int]) -> "Dataset":
        """These rows, in this order. The unlabelled texts belong to no row, and all come along."""
        rows = list(rows)

        def pick(values: list[Item]) -> list[Item]:
            return [values[row] for row in rows]

        return Dataset(
            pick(self.texts),
            pick(self.labels),
            list(self.unlabelled),
            None if self.unjudged is None else pick(self.unjudged),
            None if self.weights is None else pick(self.weights),
            {column: pick(cells) for column, cells in self.features.items()},
            self.layout,
            None if self.asked is None else pick(self.asked),
            None if self.origins is None else pick(self.origins),
        )

    @staticmethod
    def concatenate(datasets: Iterable["Dataset"]) -> "Dataset":
        """The rows of each in turn, with the first one's layout.

        Where only some have weights or a feature, the others get 1 or an empty cell.
        """
        parts = list(datasets)

        def join(columns: list[list[Item] | None], default: Item) -> list[Item] | None:
            if all(column is None for column in columns):
                return None
            pairs = zip(columns, parts, strict=True)
            return [value for column, part in pairs for value in column or [default] * len(part)]

        names = dict.fromkeys(chain.from_iterable(part.features for part in parts))
        layout = next((part.layout for part in parts if part.layout), None)
        return Dataset(
            [text for part in parts for text in part.texts],
            [labels for part in parts for labels in part.labels],
            [text for part in parts for text in part.unlabelled],
            join([part.unjudged for part in parts], ()),
            join([part.weights for part in parts], 1.0),
            {name: join([part.features.get(name) for part in parts], "") or [] for name in names},
            layout and replace(layout, feature_columns=tuple(names)),
            join([part.asked for part in parts], None),
            join([part.origins for part in parts], None),
        )

    def fingerprint(self) -> str:
        """A hash of the rows in order. The order of a row's labels does not count."""
        digest = hashlib.sha256()
        for text, labels in zip(self.texts, self.labels, strict=True):
            digest.update(json.dumps([text, sorted(labels)]).encode())
        unjudged = list(map(sorted, self.unjudged or ()))
        extras = [self.unlabelled, unjudged if any(unjudged) else [], self.weights, self.features]
        if any(extras):
            digest.update(json.dumps(extras, sort_keys=True).encode())
        return digest.hexdigest()
