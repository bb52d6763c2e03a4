"""The kinds of parameter, each mapped to and from columns of the unit cube.

Between a parameter's value and its columns stands its code: a plain number that JSON keeps
exactly. It is the value itself, or the index of a choice.
"""

import math
import numbers
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from optimizers.errors import SettingError


@dataclass(frozen=True)
class Real:
    """A number from `low` to `high`, both included; `log` searches it by ratios."""

    low: float
    high: float
    log: bool = False

    columns = 1

    def __post_init__(self) -> None:
        if not all(isinstance(end, numbers.Real) and math.isfinite(end) for end in self._ends):
            raise SettingError(f"{self} needs finite numbers as bounds")
        if self.low > self.high:
            raise SettingError(f"{self} has low above high")
        if self.log and self.low <= 0:
            raise SettingError(f"{self} needs low above 0 for a log scale")

    @property
    def _ends(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def count(self) -> float:
        """How many values there are."""
        return 1 if self.low == self.high else math.inf

    def decode(self, columns: np.ndarray) -> np.ndarray:
        share = columns[:, 0]
        low, high = self._ends
        # These forms give the ends exactly.
        codes = low ** (1 - share) * high**share if self.log else low * (1 - share) + high * share
        return codes.clip(self.low, self.high)

    def encode(self, codes: np.ndarray) -> np.ndarray:
        low, high = np.log(self._ends) if self.log else self._ends
        return (((np.log(codes) if self.log else codes) - low) / (high - low or 1))[:, None]

    def value(self, code: float) -> Any:
        return float(code)

    def code(self, value: Any) -> float:
        if not isinstance(value, numbers.Real) or not self.low <= float(value) <= self.high:
            raise SettingError(f"{value!r} is outside {self}")
        return float(value)

    def describe(self) -> list[Any]:
        return [type(self).__name__.lower(), float(self.low), float(self.high), bool(self.log)]


@dataclass(frozen=True)
class Integer(Real):
    """A whole number from `low` to `high`, both included."""

    def __post_init__(self) -> None:
        if not all(isinstance(end, numbers.Real) and end % 1 == 0 for end in (self.low, self.high)):
            raise SettingError(f"{self} needs whole numbers as bounds")
        super().__post_init__()

    @property
    def _ends(self) -> tuple[float, float]:
        # Half a step beyond each bound gives the end values their full share.
        return self.low - 0.5, self.high + 0.5

    @property
    def count(self) -> float:
        return self.high - self.low + 1

    def decode(self, columns: np.ndarray) -> np.ndarray:
        return super().decode(columns).round()

    def value(self, code: float) -> Any:
        return int(code)

    def code(self, value: Any) -> float:
        if super().code(value) % 1:
            raise SettingError(f"{value!r} is not a whole number, as {self} needs")
        return float(value)


class Choice:
    """One of several unordered options. Each has a column of its own, and the highest wins."""

    def __init__(self, options: Iterable[Any]) -> None:
        # A set's order changes from process to process, and the seed would mean nothing.
        if isinstance(options, str | set | frozenset) or not isinstance(options, Iterable):
            raise SettingError(f"Choice takes a list of options; got {options!r}")
        self.options = tuple(options)
        if not self.options:
            raise SettingError("Choice needs at least one option")
        if len({repr(option) for option in self.options}) < len(self.options):
            raise SettingError(f"{self} repeats an option")
        self.columns = self.count = len(self.options)

    def __repr__(self) -> str:
        return f"Choice({list(self.options)!r})"

    def decode(self, columns: np.ndarray) -> np.ndarray:
        return columns.argmax(axis=1).astype(float)

    def encode(self, codes: np.ndarray) -> np.ndarray:
        return (codes[:, None] == np.arange(self.columns)).astype(float)

    def value(self, code: float) -> Any:
        return self.options[int(code)]

    def code(self, value: Any) -> float:
        # By repr first, which tells 1 from 1.0 and True, and compares arrays.
        names = [repr(option) for option in self.options]
        if repr(value) in names:
            return names.index(repr(value))
        if value in self.options:
            return self.options.index(value)
        raise SettingError(f"{value!r} is outside {self}")

    def describe(self) -> list[Any]:
        return ["choice", *(re.sub(r" at 0x\w+", "", repr(option)) for option in self.options)]


Dimension = Real | Choice
