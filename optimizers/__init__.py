"""Particle swarms for cheap objectives and costly ones, one or several, within constraints."""

import importlib
from typing import TYPE_CHECKING, Any

from optimizers.dimensions import Choice, Integer, Real
from optimizers.errors import (
    InfeasibleError,
    JournalError,
    JournalMismatchError,
    MissingExtraError,
    NoResultError,
    OptimizerError,
    SettingError,
    UnstableSwarmWarning,
)
from optimizers.importances import importance
from optimizers.meta import tune_swarm
from optimizers.minimizing import minimize
from optimizers.result import Front, Result, Solution, Step, Trial
from optimizers.samplers import SAMPLERS, Sampler
from optimizers.selection import best_apart
from optimizers.spaces import Bits
from optimizers.swarms.schedules import INERTIAS, is_stable
from optimizers.swarms.swarm import Swarm
from optimizers.swarms.topologies import TOPOLOGIES
from optimizers.tuning.search import Search

if TYPE_CHECKING:
    from optimizers.feature_selector import PSOFeatureSelector
    from optimizers.search_cv import PSOSearchCV

__all__ = [
    "INERTIAS",
    "SAMPLERS",
    "TOPOLOGIES",
    "Bits",
    "Choice",
    "Front",
    "InfeasibleError",
    "Integer",
    "JournalError",
    "JournalMismatchError",
    "MissingExtraError",
    "NoResultError",
    "OptimizerError",
    "PSOFeatureSelector",
    "PSOSearchCV",
    "Real",
    "Result",
    "Sampler",
    "Search",
    "SettingError",
    "Solution",
    "Step",
    "Swarm",
    "Trial",
    "UnstableSwarmWarning",
    "best_apart",
    "importance",
    "is_stable",
    "minimize",
    "tune_swarm",
]

# These import scikit-learn and Optuna, so they load on use.
_LAZY = {
    "PSOFeatureSelector": "feature_selector",
    "PSOSearchCV": "search_cv",
    "OptunaSampler": "optuna_sampler",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
