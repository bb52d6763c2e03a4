"""Labelled texts."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(repr=False)
class Dataset:
    """Texts, and for each the names of its labels."""

    texts: list[str]
    labels: list[tuple[str, ...]]

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"Dataset({len(self):,} rows, {len(self.classes):,} labels)"

    @property
    def classes(self) -> list[str]:
        """The distinct label names, sorted."""
        return sorted(set().union(*set(self.labels)))

    def take(self, rows: Iterable[int]) -> "Dataset":
        rows = list(rows)
        return Dataset([self.texts[row] for row in rows], [self.labels[row] for row in rows])

    def fingerprint(self) -> str:
        """A hash of the rows in order. The order of a row's labels does not count."""
        digest = hashlib.sha256()
        for text, labels in zip(self.texts, self.labels, strict=True):
            digest.update(json.dumps([text, sorted(labels)]).encode())
        return digest.hexdigest()
