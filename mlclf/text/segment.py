"""Finding the words in Chinese text, with jieba or its Rust port."""

import functools
import warnings
from collections.abc import Callable, Iterable

import numpy as np

from mlclf.kernels.tokens import HAN, KIND_SHIFT
from mlclf.text.normalize import spell

_CHUNK = 5_000  # texts cut at a time, which bounds the list of words


def join_words(codes: np.ndarray, offsets: np.ndarray, segmenter: str, breaks: np.ndarray) -> None:
    """Clear the breaks inside Chinese words. The segmenter sees nothing but runs of Chinese."""
    for first in range(0, len(offsets) - 1, _CHUNK):
        start, stop = offsets[first], offsets[min(first + _CHUNK, len(offsets) - 1)]
        han = codes[start:stop] >> KIND_SHIFT == HAN
        if not han.any():
            continue
        shown = np.flatnonzero(han | np.concatenate([[False], han[:-1]]))
        runs = spell(np.where(han, codes[start:stop], np.uint32(ord(" ")))[shown])
        lengths = np.fromiter(map(len, _segmenter(segmenter)(runs)), np.int64)
        breaks[start + shown] = False
        breaks[start + shown[lengths.cumsum() - lengths]] = True


@functools.cache
def _segmenter(name: str) -> Callable[[str], Iterable[str]]:
    """Neither guesses at new words. Left as characters, they are tokens that a model has seen."""
    if name == "rjieba":
        import rjieba

        return functools.partial(rjieba.cut, hmm=False)
    with warnings.catch_warnings(action="ignore"):
        import jieba
    # Building the dictionary directly keeps jieba from printing and from its shared cache file.
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return functools.partial(tokenizer.cut, HMM=False)
