"""The field's standard problems with several objectives or constraints, as pymoo has them."""

from functools import partial
from typing import Any

import numpy as np
from pymoo.problems import get_problem

from experiments.bench_optimizers import peers
from experiments.bench_optimizers.matching import Contest, Problem

# An equality h = 0 holds within this, by the rules of the CEC 2006 contest.
EQUALITY = 1e-4

# The defaults were tuned on the first of each pair. WFG has its objectives and variables named.
FRONTS = (
    "zdt1 zdt4 zdt6 dtlz1 dtlz2 dtlz7 wfg1-2-12 wfg4-3-12 wfg6-2-24 wfg9-3-12",
    "zdt2 zdt3 dtlz3 dtlz4 dtlz5 dtlz6 wfg2-3-12 wfg3-2-24 wfg5-3-24 wfg7-2-12 wfg8-3-12",
)
CONSTRAINED = (
    "g1 g2 g4 g5 g6 g7 g8 g10 g13 pressure_vessel",
    "g3 g9 g11 g12 g14 g15 g16 g18 g19 g24 cantilevered_beam",
)
NADIRS = {"dtlz1": [0.5] * 3, "dtlz5": [0.71, 0.71, 1], "dtlz6": [0.71, 0.71, 1]}
NADIRS["dtlz7"] = [0.86, 0.86, 6]


def fronts(practice: bool) -> Contest:
    rivals = {"NSGA-II": peers.nsga2, "SMS-EMOA": peers.sms_emoa}
    return Contest("Several objectives", _problems(FRONTS, practice), rivals, 10_000)


def costly_fronts(practice: bool) -> Contest:
    return Contest("Several costly objectives", _problems(FRONTS, practice), peers.OPTUNA, 100)


def warped_fronts(practice: bool) -> Contest:
    """DTLZ and ZDT4 have their best points at the centre of the box, where `minimize` starts."""
    problems = {f"{name}, warped": _warped(p) for name, p in _problems(FRONTS, practice).items()}
    return Contest("Several costly objectives, off centre", problems, {"TPE": peers.tpe}, 100)


def constrained(practice: bool) -> Contest:
    return Contest("Constraints", _problems(CONSTRAINED, practice), {"DE": peers.de}, 10_000)


def _problems(lists: tuple[str, str], practice: bool) -> dict[str, Problem]:
    return {name: _problem(name) for name in lists[not practice].split()}


def _problem(name: str) -> Problem:
    family, *sizes = name.split("-")
    source = get_problem(family, **dict(zip(("n_obj", "n_var"), map(int, sizes), strict=False)))
    problem = Problem(np.c_[source.xl, source.xu], partial(_values, source))
    if source.n_obj > 1:
        usual = 2 * np.arange(1, source.n_obj + 1) if sizes else np.ones(source.n_obj)
        problem.nadir = np.array(NADIRS.get(name, usual))
    if source.has_constraints():
        problem.constraints = partial(_constraints, source)
    return problem


def _warped(problem: Problem) -> Problem:
    """Each coordinate goes through a power of its own, between a quarter and four."""
    low, high = problem.space.T
    powers = 4 ** np.random.default_rng(0).uniform(-1, 1, len(low))

    def objective(x: np.ndarray) -> np.ndarray:
        return problem.objective(low + (high - low) * ((x - low) / (high - low)) ** powers)

    return Problem(problem.space, objective, nadir=problem.nadir)


def _values(source: Any, x: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        values = source.evaluate(x, return_values_of=["F"])
    return np.where(np.isnan(values), np.inf, values)


def _constraints(source: Any, x: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        below, equal = source.evaluate(x, return_values_of=["G", "H"])
    return np.hstack([below, np.abs(equal) - EQUALITY])
