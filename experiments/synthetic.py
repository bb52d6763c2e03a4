"""Made-up texts of any size, for benchmarks of speed and memory alone."""

import numpy as np

from mlclf.data import Dataset

_WORDS = 50_000


def make_dataset(rows: int, length: int = 30, labels: int = 100, chinese: bool = False) -> Dataset:
    """Words by Zipf's law. A text has two labels, and a tenth of its words come from theirs."""
    random = np.random.default_rng(0)
    first, count, sizes = (0x4E00, 3000, (1, 3)) if chinese else (ord("a"), 26, (3, 9))
    spellings = (random.integers(count, size=size) for size in random.integers(*sizes, _WORDS))
    words = np.array(["".join(map(chr, first + codes)) for codes in spellings], object)
    names = [f"{label:04}" for label in range(labels)]
    topics = random.integers(_WORDS, size=(labels, 10))
    dataset = Dataset([], [])
    for size in np.diff([*range(0, rows, 10_000), rows]):
        ids = (_WORDS ** random.random((size, length))).astype(int) - 1
        own = random.integers(labels, size=(size, 2))
        for step, column in enumerate(random.permutation(length)[: max(2, length // 10)]):
            ids[:, column] = topics[own[:, step % 2], random.integers(10, size=size)]
        dataset.texts += map(("" if chinese else " ").join, words[ids])
        dataset.labels += (tuple({names[a]: 0, names[b]: 0}) for a, b in own.tolist())
    return dataset
