"""Made-up texts of any size, for benchmarks of speed and memory."""

import numpy as np

from mlclf.data import Dataset

_WORDS = 50_000


def make_dataset(rows: int, length: int = 30, labels: int = 100, chinese: bool = False) -> Dataset:
    """Words by Zipf's law. A text has two labels, and a tenth of its words come from theirs."""
    random = np.random.default_rng(0)
    words = _words(random, chinese)
    names = [f"{label:04}" for label in range(labels)]
    topics = random.integers(_WORDS, size=(labels, 10))
    dataset = Dataset([], [])
    for size in np.diff([*range(0, rows, 10_000), rows]):
        ids = _by_zipf(random, _WORDS, (size, length))
        own = random.integers(labels, size=(size, 2))
        for step, column in enumerate(random.permutation(length)[: max(2, length // 10)]):
            ids[:, column] = topics[own[:, step % 2], random.integers(10, size=size)]
        dataset.texts += map(("" if chinese else " ").join, words[ids])
        dataset.labels += (tuple({names[a]: 0, names[b]: 0}) for a, b in own.tolist())
    return dataset


def make_tagged(rows: int, labels: int, skewed: bool = False) -> Dataset:
    """Texts of 29 words: 20 by Zipf's law, and three of the eight of each of their three labels.

    Labels share words by chance. They are equally common, or if `skewed` half follow Zipf's law.
    """
    random = np.random.default_rng(0)
    words, topics = _words(random), random.integers(_WORDS, size=(labels, 8))
    own = random.integers(labels, size=(rows, 3))
    if skewed:
        own = np.where(random.random(own.shape) < 0.5, _by_zipf(random, labels, own.shape), own)
    telling = topics[own.repeat(3, axis=1), random.integers(8, size=(rows, 9))]
    ids = random.permuted(np.hstack([telling, _by_zipf(random, _WORDS, (rows, 20))]), axis=1)
    names = [tuple(f"{label:06}" for label in dict.fromkeys(row)) for row in own.tolist()]
    return Dataset(list(map(" ".join, words[ids])), names)


def _words(random: np.random.Generator, chinese: bool = False) -> np.ndarray:
    first, count, sizes = (0x4E00, 3000, (1, 3)) if chinese else (ord("a"), 26, (3, 9))
    spellings = (random.integers(count, size=size) for size in random.integers(*sizes, _WORDS))
    return np.array(["".join(map(chr, first + codes)) for codes in spellings], object)


def _by_zipf(random: np.random.Generator, count: int, shape: tuple[int, ...]) -> np.ndarray:
    return (count ** random.random(shape)).astype(int) - 1
