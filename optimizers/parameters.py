"""A nested, conditional space, as a flat list of parameters that know when they are active."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from optimizers.dimensions import Choice, Dimension, as_dimension, stable_repr
from optimizers.errors import SettingError

_MISSING = object()


@dataclass(eq=False)
class Parameter:
    """A node of the space's tree.

    One with no `name` is not in `params` itself: it fills a place inside its parent's option, or
    picks one of several dicts.
    """

    name: str | None
    key: str  # unique in the space, which a name under two options is not
    dimension: Dimension
    parent: "Parameter | None" = None
    options: list[int] = field(default_factory=list)  # of the parent, under which this is active
    children: list["Parameter"] = field(default_factory=list)
    index: int = 0  # of its code

    def under(self, option: float) -> list["Parameter"]:
        return [child for child in self.children if option in child.options]

    def walk(self) -> Iterator["Parameter"]:
        """Itself and all below it, parents first."""
        yield self
        for child in self.children:
            yield from child.walk()

    @cached_property
    def default(self) -> float:
        """The code of the middle of its range, or of its first option."""
        return float(self.dimension.decode(np.full((1, self.dimension.columns), 0.5))[0])

    @property
    def count(self) -> float:
        """How many configurations it and those below it have."""
        if not self.children:
            return self.dimension.count
        options = range(int(self.dimension.count))
        return sum(math.prod(child.count for child in self.under(option)) for option in options)

    @property
    def names(self) -> set[str]:
        return {node.name for node in self.walk() if node.name is not None}

    def value(self, codes: np.ndarray) -> Any:
        value = self.dimension.value(codes[self.index])
        if not self.children:
            return value
        inner = iter(self._inside(codes[self.index]))
        return _substitute(value, lambda _: next(inner).value(codes))

    def assign(self, params: Mapping[str, Any], codes: np.ndarray, value: Any = _MISSING) -> None:
        """Write the codes of itself and those below it, as far as `params` gives values."""
        if self.name is not None:
            value = params.get(self.name, _MISSING)
        inner: list[Any] = []
        if value is not _MISSING:
            codes[self.index], inner = self._match(value, params, codes)
        elif self.name is None and self.parent is None:
            codes[self.index] = self._first_dict_for(params, codes)
        values = dict(zip(self._inside(codes[self.index]), inner, strict=False))
        for child in self.under(codes[self.index]):
            child.assign(params, codes, values.get(child, _MISSING))

    def _inside(self, option: float) -> list["Parameter"]:
        return [child for child in self.under(option) if child.name is None]

    def _match(
        self, value: Any, params: Mapping[str, Any], codes: np.ndarray
    ) -> tuple[float, list[Any]]:
        """The code of a value, and the values that it gives the dimensions inside that option."""
        for option in range(int(self.dimension.count)) if self.children else ():
            if inside := self._inside(option):
                with suppress(SettingError):
                    inner = _unify(self.dimension.value(option), value)
                    for child, part in zip(inside, inner, strict=True):
                        child.assign(params, codes.copy(), part)
                    return option, inner
        return self.dimension.code(value), []

    def _first_dict_for(self, params: Mapping[str, Any], codes: np.ndarray) -> int:
        for option in range(int(self.dimension.count)):
            children = self.under(option)
            if params.keys() <= {name for child in children for name in child.names}:
                with suppress(SettingError):
                    for child in children:
                        child.assign(params, codes.copy())
                    return option
        raise SettingError(f"{params!r} fits none of the space's dicts")


def read_parameters(space: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> list[Parameter]:
    """The top-level parameters of a dict, or the one that picks from a list of dicts."""
    if isinstance(space, Mapping):
        roots = [_grow(name, name, _dimension(name, given)) for name, given in space.items()]
        _check_distinct(roots)
    else:
        roots = [_grow(None, "dict", Choice(dict(enumerate(space))))]
    nodes = [node for root in roots for node in root.walk()]
    names = [node.name for node in nodes]
    for index, node in enumerate(nodes):
        node.index = index
        if node.name is not None and names.count(node.name) == 1:
            node.key = node.name
    return roots


def _dimension(name: str, given: object) -> Dimension:
    if (dimension := as_dimension(given)) is None:
        raise SettingError(
            f"{name!r} must be a Real, Integer or Choice, or a frozen SciPy distribution such as "
            f"loguniform(1, 10); got {given!r}"
        )
    return dimension


def _grow(name: str | None, key: str, dimension: Dimension) -> Parameter:
    node = Parameter(name, key, dimension)
    if not isinstance(dimension, Choice):
        return node
    # Options that give one name the same range share it, and so learn from each other's trials.
    children: dict[tuple[object, str], Parameter] = {}
    for option, branch in enumerate(dimension.branches):
        path = f"{key}[{option}]"
        for place, inner in enumerate(_dimensions_inside(dimension.options[option])):
            children[path, str(place)] = _grow(None, f"{path}[{place}]", inner)
            children[path, str(place)].options.append(option)
        for child_name in sorted(branch):
            inner = _dimension(child_name, branch[child_name])
            child = _grow(child_name, f"{path}.{child_name}", inner)
            children.setdefault((child_name, repr(inner)), child).options.append(option)
    node.children = list(children.values())
    for child in node.children:
        child.parent = node
    for option in range(dimension.count):
        _check_distinct([Parameter(name, key, dimension), *node.under(option)])
    return node


def _check_distinct(together: Sequence[Parameter]) -> None:
    taken: set[str] = set()
    for node in together:
        if twice := taken & node.names:
            raise SettingError(f"{min(twice)!r} is in the space twice, and both could be active")
        taken |= node.names


def _substitute(option: Any, replace: Callable[[Dimension], Any]) -> Any:
    """The option, with each dimension in its lists, tuples and dicts replaced."""
    if (dimension := as_dimension(option)) is not None:
        return replace(dimension)
    if type(option) is dict:
        return {key: _substitute(item, replace) for key, item in option.items()}
    if type(option) in (list, tuple):
        return type(option)(_substitute(item, replace) for item in option)
    return option


def _dimensions_inside(option: Any) -> list[Dimension]:
    found: list[Dimension] = []
    rest = _substitute(option, found.append)
    if re.search(r"\b(Real|Integer)\(low=|\bChoice\([\[{]", stable_repr(rest)):
        raise SettingError(
            f"a range inside {option!r} cannot be sampled; put it in a list, tuple or dict"
        )
    return found


def _unify(option: Any, value: Any) -> list[Any]:
    """The parts of `value` that stand where the option has dimensions."""
    if as_dimension(option) is not None:
        return [value]
    if type(option) is dict and isinstance(value, Mapping) and option.keys() == value.keys():
        return [part for key in option for part in _unify(option[key], value[key])]
    sequences = type(option) in (list, tuple) and isinstance(value, list | tuple)
    if sequences and len(option) == len(value):
        return [part for pair in zip(option, value, strict=True) for part in _unify(*pair)]
    if repr(option) != repr(value):
        raise SettingError(f"{value!r} is not {option!r}")
    return []
