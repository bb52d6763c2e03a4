"""The kinds of parameter, each mapped to and from columns of the unit cube.

Between a parameter's value and its columns stands its code: a plain number that JSON keeps
exactly. It is the value itself, or the index of a choice.
"""

import math
import numbers
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np

from optimizers.errors import SettingError

# A distribution with no bound is cut where this share of it lies beyond.
TAIL = 1e-4


@dataclass(frozen=True)
class Real:
    """A number from `low` to `high`, both included; `log` searches it by ratios.

    With `step`, the values are low, low + step, and so on, as far as `high`.
    """

    low: float
    high: float
    log: bool = False
    step: float | None = None

    columns = 1

    def __post_init__(self) -> None:
        if not all(_is_finite(end) for end in (self.low, self.high)):
            raise SettingError(f"{self} needs finite numbers as bounds")
        if self.low > self.high:
            raise SettingError(f"{self} has low above high")
        if self.log and self.low <= 0:
            raise SettingError(f"{self} needs low above 0 for a log scale")
        if self.step is not None and not (_is_finite(self.step) and self.step > 0):
            raise SettingError(f"{self} needs a step above 0")

    @property
    def count(self) -> float:
        """How many values there are."""
        if self.step:
            return math.floor((self.high - self.low) / self.step + 1e-9) + 1
        return 1 if self.low == self.high else math.inf

    def decode(self, columns: np.ndarray) -> np.ndarray:
        share = columns[:, 0]
        low, high = self._ends
        # These forms give the ends exactly.
        codes = low ** (1 - share) * high**share if self.log else low * (1 - share) + high * share
        return self._nearest(codes)

    def encode(self, codes: np.ndarray) -> np.ndarray:
        low, high = np.log(self._ends) if self.log else self._ends
        return (((np.log(codes) if self.log else codes) - low) / (high - low or 1))[:, None]

    def value(self, code: float) -> Any:
        return float(code)

    def code(self, value: Any) -> float:
        if not isinstance(value, numbers.Real) or not self.low <= float(value) <= self.high:
            raise SettingError(f"{value!r} is outside {self}")
        nearest = float(self._nearest(np.array(float(value))))
        if self.step and abs(nearest - float(value)) > 1e-6 * self.step:
            raise SettingError(f"{value!r} is not a whole number of steps into {self}")
        return nearest

    def describe(self) -> list[Any]:
        """What a journal keeps, to know the dimension again."""
        step = [] if self.step == type(self).step else [float(self.step or 0)]
        kind = type(self).__name__.lower()
        return [kind, float(self.low), float(self.high), bool(self.log), *step]

    @property
    def _last(self) -> float:
        return self.low + (self.count - 1) * self.step if self.step else self.high

    @property
    def _ends(self) -> tuple[float, float]:
        # Half a step beyond each bound gives the end values their full share.
        half = (self.step or 0) / 2
        return max(self.low - half, self.low / 2 if self.log else -math.inf), self._last + half

    def _nearest(self, codes: np.ndarray) -> np.ndarray:
        if self.step:
            offset = self.low % self.step
            steps = ((codes.clip(self.low, self._last) - offset) / self.step).round()
            # So that three steps of 0.1 are 0.3.
            codes = (offset + steps * self.step).round(max(map(_decimals, (self.low, self.step))))
        return codes.clip(self.low, self.high)


@dataclass(frozen=True)
class Integer(Real):
    """A whole number from `low` to `high`, both included."""

    step: float | None = 1

    def __post_init__(self) -> None:
        if not all(_is_finite(n) and n % 1 == 0 for n in (self.low, self.high, self.step or 0.5)):
            raise SettingError(f"{self} needs whole numbers as bounds and step")
        super().__post_init__()

    def value(self, code: float) -> Any:
        return int(code)


class Choice:
    """One of several options, which may be dimensions themselves, or hold some.

    A dict maps each option to the parameters that exist only under it. Unordered options have a
    column each, and the highest wins; `ordered` ones lie along one column.
    """

    def __init__(self, options: Iterable[Any], *, ordered: bool = False) -> None:
        # A set's order changes from process to process, and the seed would mean nothing.
        if isinstance(options, str | set | frozenset) or not isinstance(options, Iterable):
            raise SettingError(f"Choice takes a list of options; got {options!r}")
        self.options, self.ordered = tuple(options), ordered
        self.branches = _read_branches(options) or [{}] * len(self.options)
        if not self.options:
            raise SettingError("Choice needs at least one option")
        if len({repr(option) for option in self.options}) < len(self.options):
            raise SettingError(f"{self} repeats an option")
        self.count = len(self.options)
        self.columns = 1 if ordered else self.count
        self._index = Integer(0, self.count - 1)

    def __repr__(self) -> str:
        options: Any = list(self.options)
        if any(self.branches):
            options = dict(zip(self.options, self.branches, strict=True))
        return f"Choice({options!r}{', ordered=True' * self.ordered})"

    def decode(self, columns: np.ndarray) -> np.ndarray:
        return self._index.decode(columns) if self.ordered else columns.argmax(axis=1).astype(float)

    def encode(self, codes: np.ndarray) -> np.ndarray:
        if self.ordered:
            return self._index.encode(codes)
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
        return ["ordered" if self.ordered else "choice", *map(stable_repr, self.options)]


class Distribution:
    """A frozen SciPy distribution, searched along its quantiles."""

    columns = 1

    def __init__(self, frozen: Any) -> None:
        self._frozen = frozen
        self._discrete = hasattr(frozen, "pmf")
        low, high = frozen.support()
        self.low = float(low if math.isfinite(low) else frozen.ppf(TAIL))
        self.high = float(high if math.isfinite(high) else frozen.ppf(1 - TAIL))
        if not self.low <= self.high:
            raise SettingError(f"{self} has no values; check its parameters")
        self.count = self.high - self.low + 1 if self._discrete else math.inf

    def __repr__(self) -> str:
        name = getattr(self._frozen, "dist", self._frozen).name
        keywords = sorted(getattr(self._frozen, "kwds", {}).items())
        given = [*getattr(self._frozen, "args", ()), *(f"{k}={v}" for k, v in keywords)]
        return f"{name}({', '.join(map(str, given))})"

    def decode(self, columns: np.ndarray) -> np.ndarray:
        return self._frozen.ppf(columns[:, 0]).clip(self.low, self.high)

    def encode(self, codes: np.ndarray) -> np.ndarray:
        shares = self._frozen.cdf(codes)
        return (shares - self._frozen.pmf(codes) / 2 if self._discrete else shares)[:, None]

    def value(self, code: float) -> Any:
        return int(code) if self._discrete else float(code)

    def code(self, value: Any) -> float:
        return (Integer if self._discrete else Real)(self.low, self.high).code(value)

    def describe(self) -> list[Any]:
        return ["distribution", repr(self), self.low, self.high]


Dimension = Real | Choice | Distribution


def as_dimension(given: object) -> Dimension | None:
    """The dimension that `given` stands for, or None if it is a plain value."""
    if isinstance(given, Dimension):
        return given
    if not hasattr(given, "rvs"):
        return None
    if hasattr(given, "ppf") and hasattr(given, "support"):
        return Distribution(given)
    # scikit-learn asks only that a distribution can be drawn from, so draws must stand for it.
    state = np.random.RandomState(0)
    draws = list({repr(d): d for d in (given.rvs(random_state=state) for _ in range(500))}.values())
    numeric = all(isinstance(draw, numbers.Real) for draw in draws)
    return Choice(sorted(draws), ordered=True) if numeric else Choice(draws[:50])


def stable_repr(value: object) -> str:
    """A repr that is the same in every process."""
    return re.sub(r" at 0x\w+", "", repr(value))


def _read_branches(options: Iterable[Any]) -> list[Mapping[str, Any]]:
    if not isinstance(options, Mapping):
        return []
    if not any(isinstance(branch, Mapping | Dimension) for branch in options.values()):
        return []  # a table, of which only the keys are meant
    for option, branch in options.items():
        if not isinstance(branch, Mapping | None):
            raise SettingError(f"option {option!r} must map to a dict of parameters: {branch!r}")
    return [branch or {} for branch in options.values()]


def _is_finite(number: Any) -> bool:
    return isinstance(number, numbers.Real) and math.isfinite(number)


@cache
def _decimals(number: float) -> int:
    return max(0, -int(Decimal(str(number)).as_tuple().exponent))
