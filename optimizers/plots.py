"""Figures of a search. They are made without pyplot, so no window or global state is touched."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from optimizers.dimensions import Choice, Real
from optimizers.errors import SettingError
from optimizers.importances import importance, scored_trials
from optimizers.result import Result, value_table
from optimizers.swarms.swarm import Swarm

MAX_PANELS, ACROSS = 24, 3

T = TypeVar("T")


def plot_convergence(run: Result | Swarm) -> Figure:
    """The best value so far and the current mean, against evaluations."""
    evaluations, best, mean, _ = np.array(run.history).reshape(-1, 4).T
    figure, axes = _figure("evaluations", "value")
    axes.plot(evaluations, mean, color="0.7", label="mean")
    axes.step(evaluations, best, where="post", label="best")
    finite = best[np.isfinite(best)]
    if len(finite) and 0 < 100 * finite.min() < finite.max():
        axes.set_yscale("log")
    axes.legend()
    return figure


def plot_diversity(run: Result | Swarm) -> Figure:
    """How far the particles, or the latest trials, are spread."""
    figure, axes = _figure("evaluations", "diversity")
    axes.plot([step.evaluations for step in run.history], [step.diversity for step in run.history])
    axes.set_ylim(bottom=0)
    return figure


def plot_parameters(result: Result, names: Sequence[str] | None = None) -> Figure:
    """The value of each trial against each parameter; later trials are darker."""
    trials, dimensions = scored_trials(result), result.space.dimensions
    codes = np.array([trial.codes for trial in trials])
    codes[~result.space.active(codes)] = np.nan
    columns = dict(zip(dimensions, codes.T, strict=True))
    figure, panels = _panels(names or list(dimensions)[:MAX_PANELS])
    values, numbers = [trial.value for trial in trials], [trial.number for trial in trials]
    for index, (name, axes) in enumerate(panels):
        dimension = dimensions[name]
        axes.scatter(columns[name], values, c=numbers, cmap="viridis_r", s=18)
        axes.set_xlabel(name, parse_math=False)
        axes.set_ylabel("" if index % ACROSS else "value")
        if isinstance(dimension, Choice):
            labels = [str(option) for option in dimension.options]
            axes.set_xticks(range(len(labels)), labels, rotation=20, parse_math=False)
        elif isinstance(dimension, Real) and dimension.log:
            axes.set_xscale("log")
    return figure


def plot_importance(result: Result) -> Figure:
    """The shares that `importance` gives."""
    shares = dict(list(importance(result).items())[:MAX_PANELS])
    figure, axes = _figure("importance", "")
    axes.barh(range(len(shares)), list(shares.values()))
    axes.set_yticks(range(len(shares)), list(shares), parse_math=False)
    axes.invert_yaxis()
    return figure


def plot_front(run: Result | Swarm, names: Sequence[str] | None = None) -> Figure:
    """The front, a panel for each pair of objectives, with its knee ringed; other trials grey."""
    values = run.front.values
    count = values.shape[1]
    names = names or [f"objective {number + 1}" for number in range(count)]
    if count < 2 or len(names) != count:
        raise SettingError(f"need two or more objectives and a name for each; got {count}, {names}")
    trials = run.trials if isinstance(run, Result) else []
    others = value_table([trial for trial in trials if trial.values and trial.feasible], count)
    figure, panels = _panels(list(combinations(range(count), 2))[:MAX_PANELS])
    knee = run.front.pick().values
    for (across, up), axes in panels:
        axes.scatter(others[:, across], others[:, up], color="0.8", s=12)
        axes.scatter(values[:, across], values[:, up], s=18)
        axes.scatter(knee[across], knee[up], s=90, facecolor="none", edgecolor="black")
        axes.set_xlabel(names[across], parse_math=False)
        axes.set_ylabel(names[up], parse_math=False)
    return figure


def _panels(subjects: Sequence[T]) -> tuple[Figure, list[tuple[T, Axes]]]:
    across, down = min(ACROSS, len(subjects)), math.ceil(len(subjects) / ACROSS)
    figure = Figure(figsize=(3.4 * across, 2.6 * down), layout="constrained")
    return figure, [(s, figure.add_subplot(down, across, i + 1)) for i, s in enumerate(subjects)]


def _figure(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    return figure, figure.add_subplot(xlabel=x_label, ylabel=y_label)
