"""Binary trees over tokens, written as one number a token.

A leaf's number is the height of the node that joins what ends at that leaf to what follows it, and
the last leaf's is 0. So `((a b) c)` is 1, 2, 0, and `(a (b c))` is 2, 1, 0.
"""

from functools import lru_cache

import numpy as np

from mlclf.text.corpus import Corpus, word_keys

BRACKET = -1  # a token that is no leaf


@lru_cache(maxsize=4096)
def balanced(leaves: int) -> np.ndarray:
    """The tree that halves its leaves again and again. An odd one goes to the left."""
    if leaves < 2:
        return np.zeros(leaves, np.int32)
    left = (leaves + 1) // 2
    heights = np.concatenate([balanced(left), balanced(leaves - left)])
    heights[left - 1] = (leaves - 1).bit_length()
    return heights


def bracketed(opens: np.ndarray, closes: np.ndarray) -> np.ndarray | None:
    """The tree that a text's brackets spell, or None unless one pair holds all the rest.

    More than two children in a pair of brackets are joined in a balanced way.
    """
    depths = opens.cumsum() - closes.cumsum()
    if depths[-1] or (depths[:-1] <= 0).any():
        return None
    heights = np.where(opens | closes, BRACKET, 0).astype(np.int32)
    nodes: list[list[tuple[int, int]]] = [
        []
    ]  # the last leaf and height of each open node's children
    for place in range(len(opens)):
        if opens[place]:
            nodes.append([])
        elif not closes[place]:
            nodes[-1].append((place, 0))
        elif children := nodes.pop():
            lasts, below = np.array(children).T
            joins = balanced(len(children)) + below.max()
            heights[lasts[:-1]] = joins[:-1]
            nodes[-1].append((lasts[-1], joins.max()))
    return heights


def trees_of(corpus: Corpus, view: str) -> np.ndarray:
    """Each text's own tree if it is written as one, or else a balanced tree, end to end."""
    keys, offsets = corpus.terms(view)[:2]
    opens, closes = (keys == key for key in word_keys(["(", ")"]))
    heights = np.zeros(len(keys), np.int32)
    for start, end in zip(offsets[:-1].tolist(), offsets[1:].tolist(), strict=True):
        own = None
        if end > start and opens[start]:
            own = bracketed(opens[start:end], closes[start:end])
        heights[start:end] = balanced(end - start) if own is None else own
    return heights
