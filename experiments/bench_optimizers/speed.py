"""What a step costs when the objective costs nothing."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from experiments.bench_optimizers import peers
from experiments.bench_optimizers.tables import Table
from optimizers import minimize

PARTICLES = 40
STEPS = {10: 2000, 10_000: 50}


def speed(repeats: int) -> Table:
    table = Table(
        f"Processor time per step, {PARTICLES} particles, best of {repeats}",
        ["Dimensions", "pyswarms, ms", "`minimize`, textbook, ms", "Ratio"],
    )
    for dimensions, steps in STEPS.items():
        bounds, budget = [(-peers.BOUND, peers.BOUND)] * dimensions, PARTICLES * steps
        runs: list[Callable[[], object]] = [
            partial(peers.pyswarms, _trivial, dimensions, budget, 0),
            partial(minimize, _trivial, bounds, budget=budget, vectorized=True, sampler="textbook"),
        ]
        times = [[_seconds(run) for run in runs] for _ in range(repeats)]
        theirs, ours = np.min(times, axis=0) * 1000 / steps
        table.add(f"{dimensions:,}", f"{theirs:.3f}", f"{ours:.3f}", f"{ours / theirs:.2f}")
    return table


def _trivial(positions: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", positions, positions)


def _seconds(run: Callable[[], object]) -> float:
    started = time.process_time()
    run()
    return time.process_time() - started
