"""Search spaces: a box of numbers, or named parameters. Samplers see both as a unit cube."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from optimizers.dimensions import Dimension, Real
from optimizers.errors import SettingError


class Space(ABC):
    """Converts points (rows in the unit cube) to codes (a number per parameter) to params."""

    owners: np.ndarray  # for each column of a point, the index of its parameter
    count: float  # how many configurations there are

    @property
    def columns(self) -> int:
        return len(self.owners)

    @cached_property
    def ordered(self) -> np.ndarray:
        """For each column, False if it is one of the options of a choice."""
        return np.bincount(self.owners)[self.owners] == 1

    @property
    @abstractmethod
    def dimensions(self) -> dict[str, Dimension]: ...

    @abstractmethod
    def decode(self, points: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def encode(self, codes: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def params(self, codes: np.ndarray) -> Any:
        """What the objective receives for one row of codes."""

    @abstractmethod
    def codes(self, params: Any) -> np.ndarray:
        """The inverse of `params`, which checks its input."""

    def snap(self, points: np.ndarray) -> np.ndarray:
        """Move points so that equal configurations lie at one place."""
        return self.encode(self.decode(points))


class Box(Space):
    """Real coordinates, each with a (low, high) pair. The objective takes an array."""

    def __init__(self, bounds: ArrayLike) -> None:
        self.bounds = read_bounds(bounds)
        self.low, self.high = self.bounds.T
        self.owners = np.arange(len(self.low))
        self.count = math.inf if (self.low < self.high).any() else 1

    @property
    def dimensions(self) -> dict[str, Dimension]:
        return {f"x{i}": Real(low, high) for i, (low, high) in enumerate(self.bounds.tolist())}

    def decode(self, points: np.ndarray) -> np.ndarray:
        return (self.low * (1 - points) + self.high * points).clip(self.low, self.high)

    def encode(self, codes: np.ndarray) -> np.ndarray:
        return (codes - self.low) / np.where(self.low < self.high, self.high - self.low, 1)

    def params(self, codes: np.ndarray) -> Any:
        return codes.copy()

    def codes(self, params: Any) -> np.ndarray:
        codes = np.asarray(params, dtype=float)
        if codes.shape != self.low.shape or not np.all((self.low <= codes) & (codes <= self.high)):
            raise SettingError(f"{params!r} is not {self.columns} numbers within the bounds")
        return codes


class NamedSpace(Space):
    """Named parameters of mixed kinds. The objective takes a dict."""

    def __init__(self, dimensions: Mapping[str, Dimension]) -> None:
        if not dimensions:
            raise SettingError("the space has no parameters")
        for name, dimension in dimensions.items():
            if not isinstance(dimension, Dimension):
                raise SettingError(f"{name!r} must be a Real, Integer or Choice; got {dimension!r}")
        self._dimensions = dict(dimensions)
        widths = [dimension.columns for dimension in dimensions.values()]
        self._ends = np.cumsum(widths).tolist()
        self.owners = np.repeat(np.arange(len(widths)), widths)
        self.count = math.prod(dimension.count for dimension in dimensions.values())

    @property
    def dimensions(self) -> dict[str, Dimension]:
        return self._dimensions

    def decode(self, points: np.ndarray) -> np.ndarray:
        pairs = zip(self._dimensions.values(), self._ends, strict=True)
        return np.array([d.decode(points[:, end - d.columns : end]) for d, end in pairs]).T

    def encode(self, codes: np.ndarray) -> np.ndarray:
        pairs = zip(self._dimensions.values(), codes.T, strict=True)
        return np.hstack([dimension.encode(column) for dimension, column in pairs])

    def params(self, codes: np.ndarray) -> Any:
        pairs = zip(self._dimensions.items(), codes, strict=True)
        return {name: dimension.value(code) for (name, dimension), code in pairs}

    def codes(self, params: Any) -> np.ndarray:
        """Parameters left out take the middle of their range, or their first option."""
        if not isinstance(params, Mapping) or params.keys() - self._dimensions.keys():
            raise SettingError(f"expected a dict with keys from {[*self._dimensions]}: {params!r}")
        return np.array(
            [
                d.code(params[name])
                if name in params
                else d.decode(np.full((1, d.columns), 0.5))[0]
                for name, d in self._dimensions.items()
            ],
            dtype=float,
        )


SpaceLike = Space | Mapping[str, Dimension] | ArrayLike


def make_space(space: SpaceLike) -> Space:
    if isinstance(space, Space):
        return space
    return NamedSpace(space) if isinstance(space, Mapping) else Box(space)


def read_bounds(bounds: ArrayLike) -> np.ndarray:
    """Check a list of (low, high) pairs, and return it as an array."""
    try:
        pairs = np.array(bounds, dtype=float)
    except (TypeError, ValueError) as error:
        raise SettingError(f"bounds must be (low, high) pairs of numbers: {error}") from error
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise SettingError(f"bounds must be one (low, high) pair per dimension; got {pairs.shape}")
    wrong = ~np.isfinite(pairs).all(axis=1) | (pairs[:, 0] > pairs[:, 1])
    if wrong.any():
        raise SettingError(
            f"bounds must be finite with low <= high; got {pairs[wrong][0].tolist()}"
        )
    return pairs
