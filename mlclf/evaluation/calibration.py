"""Mixing members' logits into probabilities, by a small regression on validation data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

_CANDIDATES = 32  # labels of each text that the fit looks at
_LABEL_PULL = 10.0  # how hard a label's own bias is drawn toward the shared one
_MIX_PULL = 10.0  # how hard the members' weights are drawn toward each other
_FAITH = 3.0  # keeps a few unlucky validation texts from silencing every member
_SCALE_PULL = 0.02  # keeps the weights finite when the validation texts are all answered right


@dataclass(frozen=True)
class Calibration:
    """A label's logit is its mixed logit and bias, less `rivalry` times the text's total."""

    weights: np.ndarray  # [members]
    biases: np.ndarray  # [labels]
    rivalry: float
    exclusive: bool

    def mix(self, logits: Sequence[np.ndarray]) -> np.ndarray:
        mixed = np.broadcast_to(self.biases, logits[0].shape).astype(np.float32, order="C")
        for weight, own in zip(self.weights, logits, strict=True):
            mixed += np.float32(weight) * own
        return mixed

    def probabilities(self, logits: Sequence[np.ndarray]) -> np.ndarray:
        mixed = self.mix(logits)
        if self.exclusive:
            return special.softmax(mixed, axis=1)
        mixed -= np.float32(self.rivalry) * _total(mixed)
        return 1 / (1 + np.exp(-mixed.clip(-60, 60)))


def calibrate(logits: Sequence[np.ndarray], truth: np.ndarray, exclusive: bool) -> Calibration:
    """The likeliest calibration, drawn toward an even mix and one bias where data is short."""
    members, labels = len(logits), truth.shape[1]
    spreads = np.array([own.std() + 1e-6 for own in logits])
    centres = np.array([own.mean() for own in logits])
    columns = likeliest(np.einsum("m,mtl->tl", 1 / spreads, logits), _CANDIDATES)
    inputs = np.stack([np.take_along_axis(own, columns, axis=1) for own in logits]).astype(float)
    inputs = (inputs - centres[:, None, None]) / spreads[:, None, None]
    truth = np.take_along_axis(truth, columns, axis=1)

    # einsum, since BLAS would wake its own threads, which then spin against those of torch.
    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, (shared, rivalry), biases = np.split(parameters, [members, members + 2])
        mixed = np.einsum("m,mtl->tl", weights, inputs) + shared + biases[columns]
        loss, slopes, rivalry_slope = _likelihood(mixed, truth, rivalry, exclusive)
        uneven = weights - weights.mean()
        pulls = _MIX_PULL * uneven + _SCALE_PULL * weights, _LABEL_PULL * biases
        loss += (pulls[0] @ weights + pulls[1] @ biases) / 2
        loss -= _FAITH * np.log(weights.sum() + 1e-9)
        gradient = [
            np.einsum("mtl,tl->m", inputs, slopes) + pulls[0] - _FAITH / (weights.sum() + 1e-9),
            [slopes.sum(), rivalry_slope],
            np.bincount(columns.ravel(), slopes.ravel(), labels) + pulls[1],
        ]
        return loss, np.concatenate(gradient)

    start = np.concatenate([np.full(members, 2 / members), [-4, 0], np.zeros(labels)])
    bounds = [(0, None)] * members + [(None, None), (0, 0.9)] + [(None, None)] * labels
    options = {"maxiter": 60, "ftol": 1e-6}
    fitted = optimize.minimize(cost, start, jac=True, bounds=bounds, options=options).x
    weights, (shared, rivalry), biases = np.split(fitted, [members, members + 2])
    weights = weights / spreads
    return Calibration(weights, biases + shared - weights @ centres, float(rivalry), exclusive)


def _likelihood(
    mixed: np.ndarray, truth: np.ndarray, rivalry: float, exclusive: bool
) -> tuple[float, np.ndarray, float]:
    """The negative log-likelihood, and its slopes in the mixed logits and in the rivalry."""
    total = _total(mixed)
    shares = np.exp(mixed - total)
    if exclusive:
        return (
            float((total - mixed)[truth].sum()),
            shares * truth.any(axis=1, keepdims=True) - truth,
            0,
        )
    final = mixed - rivalry * total
    errors = special.expit(final) - truth
    by_text = errors.sum(axis=1, keepdims=True)
    loss = np.logaddexp(0, final).sum() - final[truth].sum()
    return float(loss), errors - rivalry * by_text * shares, -float((by_text * total).sum())


def _total(mixed: np.ndarray) -> np.ndarray:
    """Log-sum-exp over a text's labels."""
    top = mixed.max(axis=1, keepdims=True)
    return top + np.log(np.exp(mixed - top).sum(axis=1, keepdims=True))


def likeliest(logits: np.ndarray, count: int) -> np.ndarray:
    """The columns of each text's highest logits, in no order."""
    count = min(count, logits.shape[1])
    return np.argpartition(logits, -count, axis=1)[:, -count:]
