"""Topologies: given the values of the personal bests, whom does each particle follow?"""

import math
from collections.abc import Callable

import numpy as np

Topology = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def star(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The best of all."""
    return values.argmin(axis=0, keepdims=True).repeat(len(values))


def ring(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The best of itself and the particle on either side."""
    return _best_neighbour(values, np.array([0, -1, 1]))


def von_neumann(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The best of itself and its four neighbours on a wrapped grid."""
    row = round(math.sqrt(len(values)))
    return _best_neighbour(values, np.array([0, -1, 1, -row, row]))


def random_informants(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The best of itself and three particles drawn afresh at each step."""
    offsets = rng.integers(len(values), size=(len(values), 4))
    offsets[:, 0] = 0
    return _best_neighbour(values, offsets)


def elite(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Any one of the best fifth."""
    leaders = values.argsort()[: max(2, len(values) // 5)]
    return leaders[rng.integers(len(leaders), size=len(values))]


def _best_neighbour(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    own = np.arange(len(values))
    neighbours = (own[:, None] + offsets) % len(values)
    return neighbours[own, values[neighbours].argmin(axis=1)]


TOPOLOGIES: dict[str, Topology] = {
    "star": star,
    "ring": ring,
    "von-neumann": von_neumann,
    "random": random_informants,
    "elite": elite,
}
