"""Multi-label classification of Chinese and English text, tuned by particle swarms."""

import importlib
from typing import TYPE_CHECKING, Any

from mlclf.errors import InputError

if TYPE_CHECKING:
    from mlclf.classifier import TextClassifier, evaluate, load, make_classifier, retune, update
    from mlclf.explanation import explain
    from mlclf.labelling.api import drift, suggest
    from mlclf.selection.voting import BootstrapVoting

__version__ = "0.2.0"
__all__ = [
    "BootstrapVoting",
    "InputError",
    "TextClassifier",
    "drift",
    "evaluate",
    "explain",
    "load",
    "make_classifier",
    "retune",
    "suggest",
    "update",
]

# These load on use, so that the command line starts quickly.
_HOMES = {
    "TextClassifier": "classifier",
    "load": "classifier",
    "make_classifier": "classifier",
    "evaluate": "classifier",
    "explain": "explanation",
    "retune": "classifier",
    "suggest": "labelling.api",
    "drift": "labelling.api",
    "update": "classifier",
    "BootstrapVoting": "selection.voting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
