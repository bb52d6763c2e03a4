"""Feeding a network: which texts go together, and their tensors."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import torch

from mlclf.inference.batching import by_tokens
from mlclf.kernels.batches import factorize, gather
from mlclf.networks.base import Batch, Network
from mlclf.text.corpus import Corpus
from mlclf.text.vocabulary import UNKNOWN, Packed, Vocabulary

PADDED_TOKENS, _FLAT_TOKENS = 8_192, 131_072  # in a network at a time
_POOL = 32  # batches whose texts are sorted by length together


class Feed(Protocol):
    """Texts, ready to become a network's arguments."""

    @property
    def lengths(self) -> np.ndarray: ...

    def arguments(
        self, texts: np.ndarray, device: torch.device, hidden: float = 0.0
    ) -> Sequence[Any]:
        """The network's arguments for these texts, with a share of their tokens hidden."""


class TokenFeed:
    """Texts as ids, in each view that a network reads."""

    def __init__(
        self, views: Sequence[Packed], seed: int = 0, marks: np.ndarray | None = None
    ) -> None:
        self.views, self.marks = views, marks
        self.lengths = np.diff(views[0].offsets)
        self._random = np.random.default_rng(seed)

    def arguments(
        self, texts: np.ndarray, device: torch.device, hidden: float = 0.0
    ) -> list[Batch]:
        batches: list[Batch] = []
        for index, view in enumerate(self.views):
            arrays = list(self.arrays(index, texts, hidden))
            if self.marks is not None and not batches:
                arrays.append(gather(self.marks, view.offsets, texts)[0])
            batches.append(Batch(*(torch.from_numpy(array).to(device) for array in arrays)))
        return batches

    def arrays(
        self, view: int, texts: np.ndarray, hidden: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first three fields of one view's `Batch`."""
        ids, offsets = gather(*self.views[view], texts)
        if hidden:
            ids[self._random.random(len(ids), np.float32) < hidden] = UNKNOWN
        return *factorize(ids), offsets


def token_feed(
    network: Network, vocabularies: Sequence[Vocabulary], corpus: Corpus, seed: int = 0
) -> TokenFeed:
    views = [vocabulary.encode(corpus) for vocabulary in vocabularies]
    return TokenFeed(views, seed, network.marks(corpus, vocabularies[0].view))


@torch.inference_mode()
def score(network: Network, feed: Feed) -> np.ndarray:
    """The logits of a network in evaluation mode: [population, texts, labels]."""
    shape = network.shape
    logits = np.empty((shape.population, len(feed.lengths), shape.labels), np.float32)
    tokens = PADDED_TOKENS if network.pads else _FLAT_TOKENS // shape.population
    for texts in by_tokens(feed.lengths, tokens):
        logits[:, texts] = network(*feed.arguments(texts, network.device)).cpu().numpy()
    return logits


def shuffled(
    lengths: np.ndarray, size: int, by_length: bool, random: np.random.Generator
) -> list[np.ndarray]:
    """One epoch: every text once, in batches of nearly equal size, and of like length if told."""
    order = random.permutation(len(lengths))
    if by_length:
        order = order[np.lexsort((lengths[order], np.arange(len(order)) // (size * _POOL)))]
    batches = np.array_split(order, -(-len(order) // size))
    return [batches[index] for index in random.permutation(len(batches))]
