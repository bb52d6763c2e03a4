"""Covariances that a population learns: a full one for short vectors, a diagonal one for long."""

import numpy as np


class FullCovariance:
    """Any ellipsoid. Its cost grows with the square of the dimensions."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix = matrix
        self.speed_up = 1.5  # over CMA-ES's usual learning rate, which is cautious
        self._factorise()

    @property
    def variance(self) -> float:
        """The mean over the coordinates."""
        return float(self.matrix.trace()) / len(self.matrix)

    def transform(self, normals: np.ndarray) -> np.ndarray:
        """Turn rows of standard normal numbers into steps with this covariance."""
        return normals @ self._root

    def update(self, keep: float, steps: np.ndarray, weights: np.ndarray) -> None:
        """C <- keep C + the weighted sum of the steps' outer products."""
        self.matrix = keep * self.matrix + (steps.T * weights) @ steps
        self._factorise()

    def _factorise(self) -> None:
        variances, self.axes = np.linalg.eigh(self.matrix)
        self._root = self.axes * np.sqrt(variances.clip(1e-16 * variances[-1])) @ self.axes.T


class DiagonalCovariance:
    """An ellipsoid along the coordinates, with the interface of `FullCovariance` at linear cost."""

    def __init__(self, dimensions: int) -> None:
        self._variances = np.ones(dimensions)
        self.speed_up = (dimensions + 2) / 3  # there is that much less to learn

    @property
    def variance(self) -> float:
        return float(self._variances.mean())

    def transform(self, normals: np.ndarray) -> np.ndarray:
        return normals * np.sqrt(self._variances)

    def update(self, keep: float, steps: np.ndarray, weights: np.ndarray) -> None:
        blended = keep * self._variances + weights @ np.square(steps)
        self._variances = np.maximum(blended, 0.5 * self._variances)
