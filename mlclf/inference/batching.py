"""Which texts go through a padded network together."""

import numpy as np


def by_tokens(lengths: np.ndarray, tokens: int) -> list[np.ndarray]:
    """Batches for scoring, shortest texts first, each with about `tokens` tokens once padded."""
    order = np.argsort(lengths, kind="stable")
    widths = np.maximum(lengths[order], 8)
    batches, end = [], len(order)
    while end:
        start = max(0, end - max(1, tokens // widths[end - 1]))
        batches.append(order[start:end])
        end = start
    return batches[::-1]
