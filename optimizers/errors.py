"""What can go wrong, and the checks that say so."""

import importlib
from collections.abc import Mapping
from numbers import Integral
from types import ModuleType
from typing import TypeVar

T = TypeVar("T")


class OptimizerError(ValueError):
    """Base of every error that this package raises on purpose."""


class SettingError(OptimizerError):
    """A space, setting or told value that makes no sense."""


class MissingExtraError(OptimizerError):
    """An optional dependency is not installed."""


class NoResultError(OptimizerError):
    """Every evaluation failed. The message shows the first failure."""


class InfeasibleError(NoResultError):
    """No point that met the constraints was found."""


class UnstableSwarmWarning(UserWarning):
    """With this inertia and these factors, the particles fly apart and never settle."""


class JournalError(OptimizerError):
    """A journal is damaged, in use, of a newer format, or no journal at all."""


class JournalMismatchError(JournalError):
    """A journal was written for another space or fingerprint."""


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{module} is not installed; run pip install '.[{extra}]' in the checkout"
        ) from error


def look_up(setting: str, name: object, table: Mapping[str, T]) -> T:
    if not isinstance(name, str) or name not in table:
        raise SettingError(f"{setting} must be one of {', '.join(table)}; got {name!r}")
    return table[name]


def check_seed(seed: object) -> None:
    if seed is not None and (not isinstance(seed, Integral) or int(seed) < 0):
        raise SettingError(f"seed must be a whole number of at least 0; got {seed!r}")


def check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and (not isinstance(count, Integral) or count < 1):
            raise SettingError(f"{name} must be a whole number of at least 1; got {count!r}")
