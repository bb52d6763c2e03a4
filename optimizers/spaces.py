"""Search spaces: a box of numbers, bits, or named parameters. Samplers see each as a unit cube."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from optimizers.dimensions import Dimension, Integer, Real
from optimizers.errors import SettingError, check_counts
from optimizers.parameters import read_parameters


class Space(ABC):
    """Converts points (rows in the unit cube) to codes (a number per parameter) to params."""

    owners: np.ndarray  # for each column of a point, the index of its parameter
    count: float  # how many configurations there are

    @property
    def columns(self) -> int:
        return len(self.owners)

    @property
    def cube(self) -> "list[tuple[int, int]] | Bits":
        """The bounds of a swarm that searches this space."""
        return [(0, 1)] * self.columns

    @cached_property
    def ordered(self) -> np.ndarray:
        """For each column, False if it is one of the options of a choice."""
        return np.bincount(self.owners)[self.owners] == 1

    @cached_property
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

    def describe(self) -> list[list[Any]]:
        """What a journal keeps, to know the space again: a row per parameter, led by its key."""
        return [[key, *dimension.describe()] for key, dimension in self.dimensions.items()]

    def in_order(self, keys: Sequence[str]) -> "Space":
        """The same space, with its parameters in the order of these keys."""
        return self

    def active(self, codes: np.ndarray) -> np.ndarray:
        """For each code in these rows, whether its parameter exists in that configuration."""
        return np.ones(codes.shape, dtype=bool)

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

    @cached_property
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


class Bits(Space):
    """`n` switches, such as which features to use. The objective takes an array of booleans."""

    def __init__(self, n: int) -> None:
        check_counts(n=n)
        self.owners = np.arange(n)
        self.count = 2 ** int(n)

    def __repr__(self) -> str:
        return f"Bits({self.columns})"

    @property
    def cube(self) -> "Bits":
        return self

    @cached_property
    def dimensions(self) -> dict[str, Dimension]:
        return {f"bit{i}": Integer(0, 1) for i in range(self.columns)}

    def decode(self, points: np.ndarray) -> np.ndarray:
        return (points > 0.5).astype(float)

    def encode(self, codes: np.ndarray) -> np.ndarray:
        return codes.copy()

    def params(self, codes: np.ndarray) -> Any:
        return codes.astype(bool)

    def codes(self, params: Any) -> np.ndarray:
        if np.shape(params) != self.owners.shape or not np.isin(params, (0, 1)).all():
            raise SettingError(f"{params!r} is not {self.columns} booleans")
        return np.asarray(params, dtype=float)


class NamedSpace(Space):
    """Named parameters of mixed kinds, or a list of such dicts. The objective takes a dict.

    An inactive parameter is absent from `params` and has its default code, so configurations
    that differ only there are one and the same.
    """

    def __init__(self, given: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> None:
        self._given = given
        self._roots = read_parameters(given)
        self.parameters = [node for root in self._roots for node in root.walk()]
        if not self.parameters:
            raise SettingError("the space has no parameters")
        widths = [parameter.dimension.columns for parameter in self.parameters]
        self._ends = np.cumsum(widths).tolist()
        self._defaults = np.array([parameter.default for parameter in self.parameters])
        self._conditional = [(node, node.parent) for node in self.parameters if node.parent]
        self.owners = np.repeat(np.arange(len(widths)), widths)
        self._default_point = self.encode(self._defaults[None])
        self.count = math.prod(root.count for root in self._roots)

    @cached_property
    def dimensions(self) -> dict[str, Dimension]:
        return {parameter.key: parameter.dimension for parameter in self.parameters}

    def describe(self) -> list[list[Any]]:
        rows = super().describe()
        for child, parent in self._conditional:
            rows[child.index].append({"options": child.options, "of": parent.key})
        return rows

    def in_order(self, keys: Sequence[str]) -> Space:
        if not isinstance(self._given, Mapping):
            return self
        return NamedSpace({key: self._given[key] for key in keys if key in self._given})

    def active(self, codes: np.ndarray) -> np.ndarray:
        active = super().active(codes)
        for child, parent in self._conditional:
            chosen = (codes[:, parent.index, None] == child.options).any(axis=1)
            active[:, child.index] = active[:, parent.index] & chosen
        return active

    def decode(self, points: np.ndarray) -> np.ndarray:
        pairs = zip(self.dimensions.values(), self._ends, strict=True)
        codes = np.array([d.decode(points[:, end - d.columns : end]) for d, end in pairs]).T
        return np.where(self.active(codes), codes, self._defaults) if self._conditional else codes

    def encode(self, codes: np.ndarray) -> np.ndarray:
        pairs = zip(self.dimensions.values(), codes.T, strict=True)
        return np.hstack([dimension.encode(column) for dimension, column in pairs])

    def snap(self, points: np.ndarray) -> np.ndarray:
        # A swarm over a model calls this at every step, and most columns need no work.
        snapped, codes = points.copy(), np.zeros((len(points), len(self.parameters)))
        for index, (dimension, end) in enumerate(
            zip(self.dimensions.values(), self._ends, strict=True)
        ):
            if dimension.count < math.inf:
                columns = slice(end - dimension.columns, end)
                codes[:, index] = dimension.decode(points[:, columns])
                snapped[:, columns] = dimension.encode(codes[:, index])
        return np.where(self.active(codes)[:, self.owners], snapped, self._default_point)

    def params(self, codes: np.ndarray) -> Any:
        pairs = zip(self.parameters, self.active(codes[None])[0], strict=True)
        return {p.name: p.value(codes) for p, active in pairs if active and p.name is not None}

    def codes(self, params: Any) -> np.ndarray:
        """Parameters left out take the middle of their range, or their first option."""
        names = dict.fromkeys(node.name for node in self.parameters if node.name is not None)
        if not isinstance(params, Mapping) or params.keys() - names.keys():
            raise SettingError(f"expected a dict with keys from {[*names]}: {params!r}")
        codes = self._defaults.copy()
        for root in self._roots:
            root.assign(params, codes)
        return codes


SpaceLike = Space | Mapping[str, Any] | Sequence[Mapping[str, Any]] | ArrayLike


def make_space(space: SpaceLike) -> Space:
    if isinstance(space, Space):
        return space
    given: Any = space
    dicts = isinstance(given, list | tuple) and given and all(isinstance(d, Mapping) for d in given)
    return NamedSpace(given) if dicts or isinstance(given, Mapping) else Box(given)


def key_of(codes: np.ndarray) -> bytes:
    """The same for equal configurations."""
    return (codes + 0.0).tobytes()  # adding 0.0 turns -0.0 into 0.0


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
