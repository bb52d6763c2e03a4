"""The space of an Optuna study, worked out from what its trials have asked for."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from optimizers.dimensions import Choice, Dimension, Integer, Real
from optimizers.spaces import NamedSpace

# A name and its distribution. One name may have a range of its own under each option.
Key = tuple[str, Any]

# A number with more values than this is not taken for the switch of other parameters.
MAX_SWITCH_VALUES = 32


class StudySpace:
    """A parameter that only some trials have is put under the earlier one that tells which."""

    def __init__(self, complete: Sequence[Any]) -> None:
        uses = Counter(key for trial in complete for key in trial.distributions.items())
        ranges = Counter(name for name, _ in uses)
        # A range that is computed afresh in each trial would add a parameter with each.
        kept = [k for k in uses if not k[1].single() and (uses[k] > 1 or ranges[k[0]] == 1)]
        self._keys = {f"p{index}": key for index, key in enumerate(kept)}
        self._labels = {key: label for label, key in self._keys.items()}
        rows = [self.from_optuna(trial) for trial in complete]
        self._switches = {label: self._switch(label, rows) for label in self._keys}
        self.space = NamedSpace(self._under(None, None)) if kept else None

    def explains(self, trial: Any) -> bool:
        """Whether the trial has just the parameters that this space would give it."""
        params = self.from_optuna(trial)
        if not self.space or len(params) < sum(
            not d.single() for d in trial.distributions.values()
        ):
            return False
        return self.space.params(self.space.codes(params)).keys() == params.keys()

    def from_optuna(self, trial: Any) -> dict[str, float]:
        keys = (key for key in trial.distributions.items() if key in self._labels)
        return {self._labels[key]: _to_number(key[1], trial.params[key[0]]) for key in keys}

    def to_optuna(self, params: dict[str, Any]) -> dict[Key, Any]:
        pairs = ((self._keys[label], number) for label, number in params.items())
        return {key: _from_number(key[1], number) for key, number in pairs}

    def _switch(self, label: str, rows: list[dict[str, float]]) -> tuple[str | None, set[float]]:
        """The parameter that decides whether this one exists, and its values that say no."""
        having = [row for row in rows if label in row]
        lacking = [row for row in rows if label not in row]
        labels = list(self._keys)
        earlier = [other for other in having[0] if labels.index(other) < labels.index(label)]
        # The innermost one; but a choice is likelier than a number to be meant as a switch.
        earlier.sort(key=lambda other: _is_choice(self._keys[other][1]))
        for other in reversed(earlier):
            off = {row[other] for row in lacking if other in row}
            decides = all(other in row and row[other] not in off for row in having)
            if off and decides and _switch_values(self._keys[other][1]):
                return other, off
        return None, set()

    def _under(self, parent: str | None, option: int | None) -> dict[str, Dimension]:
        return {
            label: self._dimension(label)
            for label, (switch, off) in self._switches.items()
            if switch == parent and option not in off
        }

    def _dimension(self, label: str) -> Dimension:
        distribution = self._keys[label][1]
        if _is_choice(distribution) or any(
            switch == label for switch, _ in self._switches.values()
        ):
            options = range(_switch_values(distribution))
            branches = {option: self._under(label, option) for option in options}
            return Choice(branches, ordered=not _is_choice(distribution))
        if _is_stepped(distribution):
            return Integer(0, _steps(distribution, distribution.high))
        kind = Real if distribution.step is None else Integer
        return kind(distribution.low, distribution.high, distribution.log)


def _is_choice(distribution: Any) -> bool:
    return hasattr(distribution, "choices")


def _is_stepped(distribution: Any) -> bool:
    """Such a range is searched by the number of steps from its low end."""
    return distribution.step is not None and not distribution.log


def _steps(distribution: Any, value: float) -> int:
    return round((value - distribution.low) / distribution.step)


def _switch_values(distribution: Any) -> int:
    """How many values it has, or 0 if it cannot be a switch."""
    if _is_choice(distribution):
        return len(distribution.choices)
    count = _steps(distribution, distribution.high) + 1 if _is_stepped(distribution) else 0
    return count if count <= MAX_SWITCH_VALUES else 0


def _to_number(distribution: Any, value: Any) -> float:
    if _is_choice(distribution):
        return int(distribution.to_internal_repr(value))
    value = min(max(value, distribution.low), distribution.high)  # an enqueued one may lie outside
    return _steps(distribution, value) if _is_stepped(distribution) else value


def _from_number(distribution: Any, number: Any) -> Any:
    if _is_choice(distribution):
        return distribution.choices[number]
    if _is_stepped(distribution):
        return min(distribution.low + number * distribution.step, distribution.high)
    return number
