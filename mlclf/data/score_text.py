"""Printing a matrix of scores at array speed, which a fast model would otherwise wait for."""

from collections.abc import Sequence

import numpy as np

# A score prints as eight bytes, such as "0.123456": one word made of two table entries.
THOUSANDTHS = np.array([b"%.3f" % (n / 1000) for n in range(1001)], "S8").view(np.uint64)
MILLIONTHS = np.array([bytes(5) + b"%03d" % n for n in range(1000)], "S8").view(np.uint64)


class ScorePrinter:
    """Prints each row of scores in [0, 1] to six decimals, each score after its prefix."""

    def __init__(self, prefixes: Sequence[bytes], end: bytes) -> None:
        template = b"".join(prefix + bytes(8) for prefix in prefixes) + end
        self.template = np.frombuffer(template, np.uint8)
        self.starts = np.cumsum([len(prefix) + 8 for prefix in prefixes]) - 8

    def __call__(self, scores: np.ndarray) -> list[bytes]:
        rows, width = len(scores), len(self.template)
        high, low = np.divmod(np.rint(scores.astype(float) * 1e6).astype(np.uint32), 1000)
        lines = np.tile(self.template, (rows, 1))
        word_at_each_byte = np.ndarray((rows, width - 7), np.uint64, lines, strides=(width, 1))
        word_at_each_byte[:, self.starts] = THOUSANDTHS.take(high) | MILLIONTHS.take(low)
        return lines.view(f"V{width}").ravel().tolist()
