"""Covariances that a flock learns: a full one for short vectors, a diagonal one for long."""

import numpy as np


class FullShape:
    """Any ellipsoid. Its cost grows with the square of the dimensions."""

    def __init__(self, covariance: np.ndarray) -> None:
        self.covariance = covariance
        self.speed_up = 1.5  # over CMA-ES's usual learning rate, which is cautious
        self._factorise()

    @property
    def variance(self) -> float:
        """The mean over the coordinates."""
        return float(self.covariance.trace()) / len(self.covariance)

    def stretch(self, normals: np.ndarray) -> np.ndarray:
        """Turn rows of standard normal numbers into steps of this shape."""
        return normals @ self._root

    def blend(self, keep: float, steps: np.ndarray, weights: np.ndarray) -> None:
        """C <- keep C + the weighted sum of the steps' outer products."""
        self.covariance = keep * self.covariance + (steps.T * weights) @ steps
        self._factorise()

    def _factorise(self) -> None:
        variances, self.axes = np.linalg.eigh(self.covariance)
        self._root = self.axes * np.sqrt(variances.clip(1e-16 * variances[-1])) @ self.axes.T


class DiagonalShape:
    """An ellipsoid along the coordinates, with the interface of `FullShape` at linear cost."""

    def __init__(self, dimensions: int) -> None:
        self._variances = np.ones(dimensions)
        self.speed_up = (dimensions + 2) / 3  # there is that much less to learn

    @property
    def variance(self) -> float:
        return float(self._variances.mean())

    def stretch(self, normals: np.ndarray) -> np.ndarray:
        return normals * np.sqrt(self._variances)

    def blend(self, keep: float, steps: np.ndarray, weights: np.ndarray) -> None:
        blended = keep * self._variances + weights @ np.square(steps)
        self._variances = np.maximum(blended, 0.5 * self._variances)
