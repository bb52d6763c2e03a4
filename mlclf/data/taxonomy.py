"""The labels of a task: their names, and what is known of how they relate."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from mlclf.data.targets import Targets
from mlclf.errors import InputError

PATH_SEPARATOR = "##"
_FEWEST_ROWS = 10  # of a parent, to show that it always has a child


class LabelError(InputError):
    """A fault in what a taxonomy says of one label, so that a reader can name its line."""

    def __init__(self, label: str, message: str) -> None:
        super().__init__(message)
        self.label = label


class RowError(InputError):
    """A row whose labels break the taxonomy, so that a caller can say where it came from."""

    def __init__(self, row: int, fault: str) -> None:
        super().__init__(f"Row {row + 1} {fault}")
        self.row, self.fault = row, fault


@dataclass(frozen=True)
class Taxonomy:
    """A child brings its parent, and a text has at most one label of a group."""

    names: list[Any]
    descriptions: dict[str, str] = field(default_factory=dict)
    parents: dict[str, str] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)  # each label's group
    aliases: dict[str, str] = field(default_factory=dict)  # from another spelling to the name
    # Learnt in training: the parents that never stand without a child.
    exhausted: list[str] = field(default_factory=list, compare=False)

    def __post_init__(self) -> None:
        known = set(map(str, self.names))
        for child, parent in self.parents.items():
            if parent not in known:
                raise LabelError(child, f"The parent of {child!r}, {parent!r}, is not a label.")
        for child in self.parents:
            lineage = [child, *self.ancestors(child)]
            groups = [self.groups[name] for name in lineage if name in self.groups]
            if len(set(groups)) < len(groups):
                raise LabelError(child, f"{child!r} brings two labels of one group: {lineage}.")
        for alias, name in self.aliases.items():
            if alias in known:
                raise LabelError(name, f"{alias!r} is both a label and an alias of {name!r}.")

    def ancestors(self, name: str) -> list[str]:
        """Its parent, that one's parent, and so on."""
        lineage = [name]
        while (parent := self.parents.get(lineage[-1])) is not None:
            if parent in lineage:
                cycle = " > ".join([*lineage, parent])
                raise LabelError(name, f"The parents of {name!r} form a cycle: {cycle}.")
            lineage.append(parent)
        return lineage[1:]

    def including(self, names: list[Any]) -> "Taxonomy":
        """With these labels after its own, and the parents that a path such as `a##b` names."""
        known, parents = dict.fromkeys([*self.names, *names]), dict(self.parents)
        for name in map(str, list(known)):
            while name not in parents and (parent := name.rpartition(PATH_SEPARATOR)[0]):
                parents[name], name = parent, parent
                known.setdefault(parent)
        return replace(self, names=list(known), parents=parents)

    def revised(self, later: "Taxonomy") -> "Taxonomy":
        """Its labels first, as the later one spells them. What that says of a label wins."""
        spelt, restated = later.spelt, set(later.names)

        def kept(facts: dict[str, str]) -> dict[str, str]:
            return {name: fact for name, fact in facts.items() if spelt(name) not in restated}

        aliases = {alias: spelt(name) for alias, name in self.aliases.items()} | later.aliases
        return Taxonomy(
            list(dict.fromkeys([*map(spelt, self.names), *later.names])),
            kept(self.descriptions) | later.descriptions,
            {child: spelt(parent) for child, parent in kept(self.parents).items()} | later.parents,
            kept(self.groups) | later.groups,
            {alias: name for alias, name in aliases.items() if alias not in restated},
        ).including([])

    def spelt(self, name: Any) -> Any:
        """The name that a label goes by, which may be what it is an alias of."""
        return self.aliases.get(str(name), name)

    def most_specific(self, names: list[Any]) -> list[Any]:
        """These labels, less those that are the parent of another."""
        parents = {self.parents.get(str(name)) for name in names}
        return [name for name in names if str(name) not in parents]

    @cached_property
    def levels(self) -> np.ndarray:
        """Each label's depth, from 1 for one with no parent."""
        return np.diff(self.lineage.indptr)

    def complete(self, targets: Targets, asked: np.ndarray | None = None) -> Targets:
        """The targets with each true label's ancestors, and no row that breaks a group.

        `asked` [rows, labels] is false where a row's file has no place for a label. That label is
        not judged, unless its relatives settle it: a no holds for all descendants, and a parent
        follows its children.
        """
        if self.parents or asked is not None:
            unseen = sparse.eye_array(len(targets.classes) - len(self.names), dtype=bool)
            lineage = sparse.block_diag([self.lineage, unseen], format="csr")
            truth, unjudged = targets.truth @ lineage, targets.unjudged @ lineage
            if asked is not None:
                unsure, leaves = targets.unjudged.toarray(), lineage.sum(axis=0) == 1
                ruled_out = (asked & ~unsure & ~truth.toarray()) @ lineage.T
                unsure |= ~asked & leaves
                unjudged = sparse.csr_array((unsure & ~ruled_out) @ lineage)
            targets = replace(targets, values=truth.astype(np.float32), unjudged=unjudged > truth)
        for group, columns in self.group_columns.items():
            cells = targets.truth[:, columns]
            if len(rows := np.flatnonzero(np.diff(cells.indptr) > 1)):
                both = [self.names[column] for column in columns[cells[rows[:1]].indices]]
                more = f" Later rows that break it: {len(rows) - 1:,}." if len(rows) > 1 else ""
                fault = f"has the labels {both}, but their group {group!r} allows one.{more}"
                raise RowError(int(rows[0]), fault)
        return targets

    def learnt_from(self, targets: Targets) -> "Taxonomy":
        """With the parents that have a child in each of their rows."""
        if not self.parents:
            return self
        rows = targets.truth.sum(axis=0)
        with_child = ((targets.truth + targets.unjudged) @ self._children * targets.truth).sum(
            axis=0
        )
        always = np.flatnonzero((with_child == rows) & (rows >= _FEWEST_ROWS))
        return replace(self, exhausted=[str(self.names[column]) for column in always])

    def reconcile(self, scores: np.ndarray) -> np.ndarray:
        """Such a parent's score, and the chance of any of its children, meet halfway."""
        if not self.exhausted:
            return scores
        columns = [self._columns[name] for name in self.exhausted]
        children, met = self._children[:, columns].astype(np.float32), scores.copy()
        any_child = -np.expm1(np.log1p(-scores.clip(1e-9, 1 - 1e-6)) @ children)
        met[:, columns] = (scores[:, columns] + any_child) / 2
        return (met * np.exp(np.log(met[:, columns] / any_child) @ children.T)).clip(max=1)

    def enforce(self, chosen: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Answers [texts, labels] that keep the rules. A group's likeliest label wins."""
        if not (self.parents or self.groups):
            return chosen
        for columns in self.group_columns.values():
            implied = chosen @ self.lineage[:, columns]
            best = np.where(implied, scores[:, columns], -1).argmax(axis=1)
            implied[np.arange(len(implied)), best] = False
            chosen = chosen & ~(implied @ self.lineage[:, columns].T)  # the losers' subtrees go
        return chosen @ self.lineage

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {str(name): column for column, name in enumerate(self.names)}

    @cached_property
    def lineage(self) -> sparse.csr_array:
        """[labels, labels]: true at each label itself and at its ancestors."""
        lineages = [[name, *self.ancestors(name)] for name in self._columns]
        columns = [self._columns[name] for lineage in lineages for name in lineage]
        offsets, size = np.cumsum([0, *map(len, lineages)]), len(self.names)
        return sparse.csr_array((np.ones(len(columns), bool), columns, offsets), (size, size))

    @cached_property
    def _children(self) -> sparse.csr_array:
        """[labels, labels]: true at each label's parent."""
        pairs = [(self._columns[c], self._columns[p]) for c, p in self.parents.items()]
        shape = len(self.names), len(self.names)
        return sparse.csr_array((np.ones(len(pairs), bool), np.transpose(pairs)), shape)

    @cached_property
    def group_columns(self) -> dict[str, np.ndarray]:
        """Groups near the top come first, so that their winners decide the branch."""
        members: dict[str, list[int]] = {}
        for name in sorted(self.groups, key=lambda name: self.levels[self._columns[name]]):
            members.setdefault(self.groups[name], []).append(self._columns[name])
        return {group: np.sort(columns) for group, columns in members.items()}
