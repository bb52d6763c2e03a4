"""Settings. Each stage owns a frozen dataclass of them; users give one flat mapping.

pydantic checks what users give. It is imported only then, since predicting has no use for it.
"""

import functools
import os
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import msgspec
from annotated_types import Ge, GroupedMetadata, Interval, Le, Len

from mlclf.errors import InputError, unknown

Stage = TypeVar("Stage")


@dataclass(frozen=True)
class Setting(GroupedMetadata):
    """Annotates a field with its line of help and its range."""

    about: str
    low: float | None = None
    high: float | None = None

    def allows(self, value: float) -> bool:
        return (self.low is None or self.low <= value) and (self.high is None or value <= self.high)

    def __iter__(self) -> Iterator[Ge | Le]:
        if self.low is not None:
            yield Ge(self.low)
        if self.high is not None:
            yield Le(self.high)


setting = Setting


@dataclass(frozen=True)
class Parsed:
    """Annotates a field whose given value goes through a function before its type is checked."""

    parse: Callable[[Any], Any]

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_before_validator_function(self.parse, handler(source))


def _split(value: Any) -> Any:
    if isinstance(value, str):
        return [part for part in value.strip("[]() ").replace("，", ",").split(",") if part.strip()]
    return [value] if isinstance(value, int) else value


def _path_as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


Sizes = Annotated[tuple[Annotated[int, Interval(ge=1, le=32)], ...], Len(1, 16), Parsed(_split)]
NameOrPath = Annotated[str, Parsed(_path_as_text)]


def pick(stage: type[Stage], settings: Mapping[str, Any]) -> Stage:
    """A stage's own settings out of a checked mapping; absent ones take the stage's defaults."""
    return stage(**{key: settings[key] for key in keys(stage) if key in settings})


def check(given: Mapping[str, Any], stages: Iterable[type]) -> dict[str, Any]:
    """The given settings with their right types, whether they came as text, TOML or Python."""
    import pydantic

    owners = {key: stage for stage in stages for key in _annotations(stage)}
    checked = {}
    for key, value in given.items():
        if key not in owners:
            raise unknown("setting", key, owners)
        try:
            checked[key] = _adapter(owners[key], key).validate_python(value)
        except pydantic.ValidationError as error:
            reason = error.errors()[0]["msg"].removeprefix("Value error, ").rstrip(".")
            raise InputError(f"Setting {key}={value!r}: {reason}.") from None
    return checked


def restore(stage: type[Stage], stored: Mapping[str, Any]) -> Stage:
    """A stage's settings out of a model's record of them. A wrong type or range is a ValueError."""
    restored = msgspec.convert(stored, stage)
    for key, hint in _annotations(typing.cast(type, stage)).items():
        value, own = getattr(restored, key), hint.__metadata__[-1]
        if isinstance(value, int | float) and not own.allows(value):
            raise ValueError(f"{key}={value} is out of range")
    return restored


def keys(stage: type) -> tuple[str, ...]:
    return tuple(_annotations(stage))


def describe(stage: type) -> list[tuple[str, str]]:
    """The key and the line of help of each of a stage's settings."""
    return [(key, hint.__metadata__[-1].about) for key, hint in _annotations(stage).items()]


@functools.cache
def _annotations(stage: type) -> dict[str, Any]:
    return typing.get_type_hints(stage, include_extras=True)


@functools.cache
def _adapter(stage: type, key: str) -> Any:
    import pydantic

    config = pydantic.ConfigDict(allow_inf_nan=False)
    return pydantic.TypeAdapter(_annotations(stage)[key], config=config)
