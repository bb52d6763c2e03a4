"""Mixing members' logits into probabilities, by a small regression on validation data."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from mlclf.data.targets import Targets
from mlclf.inference.calibration import Calibration, likeliest, log_sum_exp
from mlclf.inference.shortlists import UNLISTED, listed_by, narrowed

_CANDIDATES = 32  # labels of each text that the fit looks at
_BIAS_PENALTY = 10.0  # draws a label's own bias toward the shared one
_SPREAD_PENALTY = 10.0  # draws the members' weights toward each other
_RIDGE_PENALTY = 0.02  # keeps the weights finite when the validation texts are all answered right
_LOG_BARRIER = 3.0  # keeps a few unlucky validation texts from silencing every member


def calibrate(logits: Sequence[np.ndarray], targets: Targets, exclusive: bool) -> Calibration:
    """The likeliest calibration, drawn toward an even mix and one bias where data is short."""
    members = len(logits)
    listed = listed_by(logits)
    logits = logits if listed is None else narrowed(logits, listed)
    scored = [own if listed is None else own[own != UNLISTED] for own in logits]
    spreads = np.array([own.std() + 1e-6 for own in scored])
    centres = np.array([own.mean() for own in scored])
    count = _CANDIDATES if listed is None else listed.shape[1]
    columns = likeliest(np.einsum("m,mtl->tl", 1 / spreads, logits), count)
    inputs = np.stack(narrowed(logits, columns)).astype(float)
    in_every_list = (inputs != UNLISTED).all(axis=0)
    inputs = (inputs - centres[:, None, None]) / spreads[:, None, None]
    columns = columns if listed is None else np.take_along_axis(listed, columns, axis=1)
    values, cell_weights = targets.at(columns)
    cell_weights *= in_every_list
    # Only the labels that the fit looks at can move from the shared bias.
    seen, columns = np.unique(columns, return_inverse=True)
    columns, labels = columns.reshape(values.shape), len(seen)

    # einsum, since BLAS would wake its own threads, which then spin against those of torch.
    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, (shared, normalization), biases = np.split(parameters, [members, members + 2])
        mixed = np.einsum("m,mtl->tl", weights, inputs) + shared + biases[columns]
        loss, slopes, own_slope = log_loss(mixed, values, cell_weights, normalization, exclusive)
        uneven, total = weights - weights.mean(), weights.sum() + 1e-9
        pulls = _SPREAD_PENALTY * uneven + _RIDGE_PENALTY * weights, _BIAS_PENALTY * biases
        loss += (pulls[0] @ weights + pulls[1] @ biases) / 2 - _LOG_BARRIER * np.log(total)
        gradient = [
            np.einsum("mtl,tl->m", inputs, slopes) + pulls[0] - _LOG_BARRIER / total,
            [slopes.sum(), own_slope],
            np.bincount(columns.ravel(), slopes.ravel(), labels) + pulls[1],
        ]
        return loss, np.concatenate(gradient)

    start = np.concatenate([np.full(members, 2 / members), [-4, 0], np.zeros(labels)])
    bounds = [(0, None)] * members + [(None, None), (0, 0.9)] + [(None, None)] * labels
    options = {"maxiter": 60, "ftol": 1e-6}
    fitted = optimize.minimize(cost, start, jac=True, bounds=bounds, options=options).x
    weights, (shared, normalization), biases = np.split(fitted, [members, members + 2])
    weights = weights / spreads
    biases = np.bincount(seen, biases, len(targets.classes)) + shared - weights @ centres
    return Calibration(weights, biases, float(normalization), exclusive)


def log_loss(
    mixed: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    normalization: float,
    exclusive: bool,
) -> tuple[float, np.ndarray, float]:
    """The loss, and its slopes in the mixed logits and in the normalization."""
    total = log_sum_exp(mixed)
    shares = np.exp(mixed - total)
    if exclusive:
        wanted = values * weights
        slopes = shares * wanted.sum(axis=1, keepdims=True) - wanted
        return float(np.sum((total - mixed) * wanted)), slopes, 0
    final = mixed - normalization * total
    errors = (special.expit(final) - values) * weights
    by_text = errors.sum(axis=1, keepdims=True)
    loss = np.sum((np.logaddexp(0, final) - final * values) * weights)
    return float(loss), errors - normalization * by_text * shares, -float(np.sum(by_text * total))
