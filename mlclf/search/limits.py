"""Limits on a model's size and speed."""

import math
import re
import statistics
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mlclf.errors import InputError
from mlclf.inference import storage
from mlclf.inference.model import Model

_UNITS = {"": 1, "k": 1_000, "m": 1_000_000, "g": 1_000_000_000}
_SPEED_MARGIN = 1.1  # timings vary, and the limit must hold the next time too
_FEWEST_TIMED, _TIMED_SECONDS = 32, 0.1


def parse_size(size: str | int) -> int:
    """Bytes, from a number of them or from such as `200kB` or `1.5MB`. 1MB is 1,000,000 bytes."""
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([kmg]?)b?\s*", str(size).lower())
    if not found or (count := round(float(found[1]) * _UNITS[found[2]])) < 1:
        raise InputError(f"Give a size such as 200kB or 1MB; got {size!r}.")
    return count


def describe_size(size: float) -> str:
    return f"{size / 1e6:.2f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"


class Cost(NamedTuple):
    size: int  # bytes of the saved model
    speed: float  # texts a second

    @classmethod
    def of(cls, model: Model, given: Iterable[str], texts: Sequence[str]) -> "Cost":
        return cls(storage.size(model, given), _speed(model, texts))

    def __str__(self) -> str:
        return f"{describe_size(self.size)}, {self.speed:,.0f} texts a second"


@dataclass(frozen=True)
class Limits:
    max_size: int | None = None
    min_speed: float | None = None

    def __post_init__(self) -> None:
        if self.min_speed is not None and not 0 < self.min_speed < math.inf:
            raise InputError(f"The speed must be above 0 texts a second; got {self.min_speed}.")

    def excesses(self, cost: Cost, speed_margin: float = _SPEED_MARGIN) -> list[float]:
        """By how much a model breaks each limit, as a log ratio: 0 or less meets it."""
        size = [math.log(cost.size / self.max_size)] if self.max_size else []
        speed = [math.log(speed_margin * self.min_speed / cost.speed)] if self.min_speed else []
        return size + speed

    def allow(self, cost: Cost) -> bool:
        return max(self.excesses(cost, speed_margin=1), default=0) <= 0

    def __str__(self) -> str:
        size = [f"at most {describe_size(self.max_size)}"] if self.max_size else []
        speed = [f"at least {self.min_speed:,.0f} texts a second"] if self.min_speed else []
        return " and ".join(size + speed)


def _speed(model: Model, texts: Sequence[str]) -> float:
    """From raw texts to labels: the median of a few runs, on as many texts as take a moment."""

    def seconds(count: int) -> float:
        start = time.perf_counter()
        _ = model.answer(texts[:count]).labels
        return time.perf_counter() - start

    seconds(_FEWEST_TIMED)  # loads and compiles what it needs
    count = max(_FEWEST_TIMED, int(_FEWEST_TIMED * _TIMED_SECONDS / seconds(_FEWEST_TIMED)))
    count = min(count, len(texts))
    seconds(count)  # builds the tables that large batches use
    return count / statistics.median(seconds(count) for _ in range(3))
