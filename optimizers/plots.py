"""Figures of a search. They are made without pyplot, so no window or global state is touched."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from optimizers.dimensions import Choice, Real
from optimizers.importances import importance, scored_trials
from optimizers.result import Result
from optimizers.swarms.swarm import Swarm

MAX_PANELS = 24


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
    names = names or list(dimensions)[:MAX_PANELS]
    across, down = min(3, len(names)), math.ceil(len(names) / 3)
    figure = Figure(figsize=(3.4 * across, 2.6 * down), layout="constrained")
    values, numbers = [trial.value for trial in trials], [trial.number for trial in trials]
    for index, name in enumerate(names):
        axes, dimension = figure.add_subplot(down, across, index + 1), dimensions[name]
        axes.scatter(columns[name], values, c=numbers, cmap="viridis_r", s=18)
        axes.set_xlabel(name, parse_math=False)
        axes.set_ylabel("" if index % across else "value")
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


def _figure(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    return figure, figure.add_subplot(xlabel=x_label, ylabel=y_label)
