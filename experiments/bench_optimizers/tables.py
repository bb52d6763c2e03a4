"""Markdown tables, and the measure that several of them share."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[tuple[object, ...]] = field(default_factory=list)

    def add(self, *cells: object) -> None:
        self.rows.append(cells)

    def __str__(self) -> str:
        lines = [" | ".join(map(str, row)) for row in [self.header, *self.rows]]
        rule = "|---" * len(self.header) + "|"
        head, *body = (f"| {line} |" for line in lines)
        return "\n".join([f"### {self.title}", "", head, rule, *body, ""])


def trials_to_match(runs: np.ndarray, rival: np.ndarray) -> str:
    """The first trial at which the mean of the best so far reaches the rival's final mean."""
    reached = np.flatnonzero(runs.mean(axis=0) <= rival.mean(axis=0)[-1])
    return str(reached[0] + 1) if len(reached) else f"over {runs.shape[1]}"
