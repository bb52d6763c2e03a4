"""A small Gaussian process that predicts a trial's score from its place in the unit cube."""

import math

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from optimizers.spaces import Space

# The kernel's settings are fitted to at most so many of the points, since that takes the longest.
MAX_FITTED = 60


class GaussianProcess:
    """A Matérn 5/2 kernel with a length scale per parameter, on top of a bowl-shaped trend."""

    def __init__(self, space: Space, points: np.ndarray, scores: np.ndarray) -> None:
        self.points, self.scores = points, scores
        self._ordered = space.ordered
        # Sums squared gaps by parameter; two options lie 0.7 apart. (columns, parameters)
        self._shares = np.eye(space.owners[-1] + 1)[space.owners]
        self._shares[~space.ordered] /= 4
        stride = math.ceil(len(points) / MAX_FITTED)
        sample, self._sample_scores = points[::stride], scores[::stride]
        # (pairs of points, parameters)
        self._gaps = np.square(sample[:, None] - sample).reshape(-1, space.columns) @ self._shares
        features = self._features(sample)
        self._trend = features @ features.T
        count = self._shares.shape[1]
        # Logs of the length scales, the signal's variance and the noise's.
        self._prior = np.array([*[np.log(np.sqrt(count) / 4)] * count, -0.5, -6.0])
        self._prior_sd = np.array([*[0.7] * count, 1.0, 2.0])
        fitted = minimize(
            self._loss,
            self._prior,
            jac=True,
            method="L-BFGS-B",
            bounds=np.c_[self._prior - 4 * self._prior_sd, self._prior + 4 * self._prior_sd],
            options={"maxfun": 15, "ftol": 1e-3},
        ).x
        self._stretch = np.sqrt(self._shares @ np.exp(-2 * fitted[:-2]))
        self._signal, self._noise = np.exp(fitted[-2:])
        self._condition()

    def _features(self, points: np.ndarray) -> np.ndarray:
        centred = 2 * points[:, self._ordered] - 1
        bowl = np.square(centred).sum(axis=1, keepdims=True) / np.sqrt(max(1, centred.shape[1]))
        return np.hstack([np.ones((len(points), 1)), 0.2 * centred, bowl])

    def _loss(self, logs: np.ndarray) -> tuple[float, np.ndarray]:
        """Negative log posterior of the kernel's settings, and its gradient."""
        inverse_squares, (signal, noise) = np.exp(-2 * logs[:-2]), np.exp(logs[-2:])
        r = np.sqrt(self._gaps @ (5 * inverse_squares)).reshape(self._trend.shape)
        decay = signal * np.exp(-r)
        matern = (1 + r + r * r / 3) * decay
        root = _inverse_root(matern + self._trend, noise)
        inverse = root.T @ root
        weights = inverse @ self._sample_scores
        slack = 0.5 * (inverse - np.outer(weights, weights))
        by_length = (slack * (1 + r) * decay).ravel() @ self._gaps * inverse_squares * 5 / 3
        gradient = np.append(by_length, [np.vdot(slack, matern), noise * slack.trace()])
        surprise = (logs - self._prior) / self._prior_sd
        loss = (
            0.5 * (self._sample_scores @ weights + surprise @ surprise)
            - np.log(root.diagonal()).sum()
        )
        return loss, gradient + surprise / self._prior_sd

    def _kernel(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Covariances with the known points, and each point's own prior variance."""
        a, b = points * self._stretch, self.points * self._stretch
        squares = np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * a @ b.T
        r = np.sqrt(5 * squares.clip(0))
        features = self._features(points)
        shared = self._signal * (1 + r + r * r / 3) * np.exp(-r) + features @ self._known_features.T
        return shared, self._signal + np.square(features).sum(axis=1)

    def _condition(self) -> None:
        self._known_features = self._features(self.points)
        self._root = _inverse_root(self._kernel(self.points)[0], self._noise)
        self._weights = self._root.T @ (self._root @ self.scores)

    def add(self, points: np.ndarray, scores: np.ndarray) -> None:
        """Take more points, and keep the kernel's settings."""
        self.points, self.scores = np.vstack([self.points, points]), np.append(self.scores, scores)
        self._condition()

    def predict(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation at each point."""
        shared, prior = self._kernel(points)
        variance = prior - np.square(shared @ self._root.T).sum(axis=1)
        return shared @ self._weights, np.sqrt(variance.clip(1e-12))


def _inverse_root(kernel: np.ndarray, noise: float) -> np.ndarray:
    """The inverse of the noisy kernel's Cholesky factor."""
    factor = np.linalg.cholesky(kernel + noise * np.eye(len(kernel)))
    return lapack.dtrtri(factor, lower=True)[0]
