"""Ridge regression whose leave-one-out answers, at any penalty, cost one decomposition."""

import numpy as np
from scipy import linalg

from mlclf.data.targets import Targets

_PENALTIES = 0.1, 0.3, 1.0, 3.0, 10.0  # for rows of unit length
_IMPUTATIONS = 10


class Ridge:
    """Features are standardised, and the intercept is free."""

    def __init__(self, x: np.ndarray, row_weights: np.ndarray) -> None:
        self._shares = (row_weights / row_weights.sum()).astype(np.float32)
        self._roots = np.sqrt(row_weights / row_weights.mean(), dtype=np.float32)[:, None]
        x = x.astype(np.float32)
        self.mean = self._shares @ x
        x -= self.mean
        x *= self._roots
        deviations = np.sqrt(np.einsum("tf,tf->f", x, x) / len(x))
        # A feature that hardly varies here may vary in new texts, and must not be magnified.
        self._scales = deviations.clip(0.1 * deviations.mean() + 1e-6) * x.shape[1] ** 0.5
        x /= self._scales
        # x = u @ diag(sqrt(values)) @ v.T, by way of the smaller Gram matrix.
        wide = x.shape[1] > len(x)
        values, vectors = linalg.eigh(x @ x.T if wide else x.T @ x, driver="evd")
        kept = values > 1e-4
        self._values, vectors = values[kept], vectors[:, kept]
        self._x, self._u = x, vectors if wide else x @ (vectors / np.sqrt(self._values))

    def filled(self, targets: Targets) -> np.ndarray:
        """Dense targets. A cell not judged takes the fit's own answer, and so pulls nowhere."""
        y, (rows, columns) = targets.values.toarray(), targets.unjudged.nonzero()
        y[rows, columns] = targets.shares()[columns]
        for _ in range(_IMPUTATIONS if len(rows) else 0):
            y[rows, columns] -= (self._errors(y, 1.0) / self._roots)[rows, columns]
        return y

    def best_penalty(self, y: np.ndarray) -> float:
        return min(_PENALTIES, key=lambda own: self._shares @ np.vecdot(*[self.misses(y, own)] * 2))

    def misses(self, y: np.ndarray, penalty: float) -> np.ndarray:
        """Each row's targets, less its answers from a fit to the other rows."""
        leverages = np.einsum("tk,tk,k->t", self._u, self._u, self._kept(penalty)) + self._shares
        return self._errors(y, penalty) / (self._roots * (1 - leverages[:, None]).clip(1e-4))

    def solve(self, y: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """The weights of features less their `mean`, and the intercepts."""
        weights = self._x.T @ self._errors(y, penalty) / penalty
        return weights / self._scales[:, None], self._shares @ y

    def _kept(self, penalty: float) -> np.ndarray:
        return self._values / (self._values + penalty)

    def _errors(self, y: np.ndarray, penalty: float) -> np.ndarray:
        y = (y - self._shares @ y) * self._roots
        return y - self._u @ (self._kept(penalty)[:, None] * (self._u.T @ y))
