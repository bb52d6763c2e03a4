"""Ranking and spacing points that have several objectives."""

import moocore
import numpy as np


def extent(values: np.ndarray) -> np.ndarray:
    """The range of each column, or 1 where it has none."""
    ranges = np.ptp(values, axis=0)
    return np.where(ranges > 0, ranges, 1)


def normalize(values: np.ndarray) -> np.ndarray:
    return (values - values.min(axis=0)) / extent(values)


def crowding_distance(values: np.ndarray) -> np.ndarray:
    """NSGA-II's measure of the room around each point. The ends have endless room."""
    distance = np.zeros(len(values))
    for column in normalize(values).T:
        order = column.argsort(kind="stable")
        distance[order[1:-1]] += column[order[2:]] - column[order[:-2]]
        distance[order[[0, -1]]] = np.inf
    return distance


def best_first(costs: np.ndarray) -> np.ndarray:
    """The order of rows of costs: by Pareto rank, and on the front the least crowded first."""
    if costs.shape[1] == 1:
        return costs[:, 0].argsort(kind="stable")
    costs = costs.clip(max=np.finfo(float).max)
    ranks = moocore.pareto_rank(costs)
    room = np.zeros(len(costs))
    room[ranks == ranks.min()] = crowding_distance(costs[ranks == ranks.min()])
    return np.lexsort((-room, ranks))
