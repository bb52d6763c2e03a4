"""The one error that means "the input is at fault", and helpers that word it."""

import difflib
import importlib
from collections.abc import Iterable, Sequence
from types import ModuleType


class InputError(ValueError):
    """Bad data, settings or paths. The message names the cause; the command line exits with 2."""


class MissingExtraError(InputError):
    """An optional dependency is not installed."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the known ones, with the likeliest fix."""
    names = sorted(known)
    close = difflib.get_close_matches(name, names, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(names)}."
    return InputError(f"Unknown {kind} {name!r}. {hint}")


def listed(names: Sequence[str], most: int = 20) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs {error.name}. In the mlclf checkout, run: pip install '.[{extra}]'"
        ) from error
