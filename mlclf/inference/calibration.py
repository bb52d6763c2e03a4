"""From the members' logits to probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlclf.inference.shortlists import listed_by, narrowed, spread


@dataclass(frozen=True)
class Calibration:
    """A label's mixed logit is its bias plus the members' weighted logits.

    Exclusive labels then share a softmax. Others get a sigmoid each, after `normalization` times
    the text's log-sum-exp is taken off: 0 leaves the labels independent, and 1 is near a softmax.
    """

    weights: np.ndarray  # [members]
    biases: np.ndarray  # [labels]
    normalization: float
    exclusive: bool

    def mix(self, logits: Sequence[np.ndarray]) -> np.ndarray:
        """A member from before an update has no say on the labels that were added after its own."""
        shape = len(logits[0]), self.biases.shape[-1]  # `at` gives biases for each text
        mixed = np.broadcast_to(self.biases, shape).astype(np.float32, order="C")
        for weight, own in zip(self.weights, logits, strict=True):
            mixed[:, : own.shape[1]] += np.float32(weight) * own
        return mixed

    def at(self, columns: np.ndarray) -> "Calibration":
        """For logits [texts, listed] of these labels of each text."""
        return replace(self, biases=self.biases[columns])

    def probabilities(self, logits: Sequence[np.ndarray]) -> np.ndarray:
        if self.biases.ndim == 1 and (columns := listed_by(logits)) is not None:
            listed = self.at(columns).probabilities(narrowed(logits, columns))
            return spread(listed, columns, len(self.biases))
        mixed = self.mix(logits)
        if self.exclusive:
            powers = np.exp(mixed - mixed.max(axis=1, keepdims=True))
            return powers / powers.sum(axis=1, keepdims=True)
        mixed -= np.float32(self.normalization) * log_sum_exp(mixed)
        return 1 / (1 + np.exp(-mixed.clip(-60, 60)))


def log_sum_exp(logits: np.ndarray) -> np.ndarray:
    """Over each text's labels: [texts, 1]. SciPy's is slower, and slow to import."""
    top = logits.max(axis=1, keepdims=True)
    return top + np.log(np.exp(logits - top).sum(axis=1, keepdims=True))


def likeliest(logits: np.ndarray, count: int) -> np.ndarray:
    """The columns of each text's highest logits, in no order."""
    count = min(count, logits.shape[1])
    return np.argpartition(logits, -count, axis=1)[:, -count:]
