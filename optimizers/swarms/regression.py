"""A linear model of the latest evaluations, which tells a swarm which way is down."""

import numpy as np

# No value counts as more than this many times the gap that nine in ten keep to the best.
WORST_GAP = 3
# The ratios of noise to signal that are considered, in variances.
NOISES = np.logspace(-3, 0, 7)


class Regression:
    """Bayesian ridge regression over a window of points, with a column for each objective.

    With more dimensions than points it is solved over the points, so its cost stays linear.
    """

    def __init__(self, dimensions: int, columns: int, window: int) -> None:
        self._points, self._values = np.empty((0, dimensions)), np.empty((0, columns))
        self._window = window

    def add(self, points: np.ndarray, values: np.ndarray) -> None:
        self._points = np.vstack([self._points, points])[-self._window :]
        self._values = np.vstack([self._values, values])[-self._window :]

    def slopes(self) -> np.ndarray:
        """The likeliest slopes of the standardised values. (columns, dimensions)"""
        x, y = self._standardized()
        return _Fit(x, y).solve(y).T

    def sample_slopes(
        self, weights: np.ndarray, spread: float, rng: np.random.Generator
    ) -> np.ndarray:
        """For each row of weights on the columns, slopes drawn from the posterior of that sum."""
        x, y = self._standardized()
        fit = _Fit(x, y)
        # A draw from the prior, corrected by the fit to what it leaves unexplained.
        prior = spread * rng.normal(size=(x.shape[1], len(weights)))
        noise = spread * rng.normal(size=(len(x), len(weights))) * np.sqrt(fit.noise)
        return (prior + fit.solve(y @ weights.T - x @ prior - noise)).T

    def _standardized(self) -> tuple[np.ndarray, np.ndarray]:
        if not len(self._points):
            return self._points, self._values
        gaps = self._values - self._values.min(axis=0)
        usual = np.quantile(gaps, 0.9, axis=0)
        gaps = gaps.clip(max=np.where(usual > 0, WORST_GAP * usual, np.inf))
        gaps /= np.where(gaps.any(axis=0), gaps.max(axis=0), 1)  # so that no square overflows
        y = (gaps - gaps.mean(axis=0)) / np.where(gaps.any(axis=0), gaps.std(axis=0), 1)
        x = self._points - self._points.mean(axis=0)
        return x / (np.sqrt(np.vdot(x, x) / len(x)) or 1), y


class _Fit:
    """Ridge regression on x, with the noise under which y is likeliest."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self._x, self._tall = x, len(x) > x.shape[1]
        self._variances, self._axes = np.linalg.eigh(x.T @ x if self._tall else x @ x.T)
        ridges = self._variances.clip(0) + NOISES[:, None]
        if self._tall:
            explained = 1 / ridges @ np.square(self._axes.T @ (x.T @ y))
            misfit = (np.square(y).sum(axis=0) - explained) / NOISES[:, None]
        else:
            misfit = 1 / ridges @ np.square(self._axes.T @ y)
        log_det = np.log(ridges).sum(axis=1) + (len(x) - len(self._variances)) * np.log(NOISES)
        loss = len(x) * np.log(misfit.clip(1e-12)).mean(axis=1) + log_det
        self.noise = NOISES[loss.argmin()]

    def solve(self, y: np.ndarray) -> np.ndarray:
        inverse = self._axes / (self._variances + self.noise) @ self._axes.T
        return inverse @ (self._x.T @ y) if self._tall else self._x.T @ (inverse @ y)
