"""Kim's Text-CNN as a careful user writes it in torch. It is the baseline for speed."""

from collections import Counter
from itertools import chain

import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from experiments.peers.rows import Rows, Scorer, words

DIM, FILTERS, KERNEL_SIZES = 300, 256, (2, 3, 4)
EPOCHS, BATCH_SIZE, MAX_TOKENS = 3, 128, 512
_PADDING, _UNKNOWN = 0, 1


class _Network(nn.Module):
    def __init__(self, terms: int, labels: int) -> None:
        super().__init__()
        self.vectors = nn.Embedding(terms, DIM, _PADDING)
        self.convolutions = nn.ModuleList(nn.Conv1d(DIM, FILTERS, size) for size in KERNEL_SIZES)
        self.output = nn.Linear(FILTERS * len(KERNEL_SIZES), labels)

    def forward(self, documents: list[torch.Tensor]) -> torch.Tensor:
        channels = self.vectors(pad_sequence(documents, batch_first=True)).mT
        # The backward pass of `max` touches only the winners, where that of `amax` compares all.
        peaks = torch.hstack([own(channels).max(dim=-1).values for own in self.convolutions])
        active = nn.functional.leaky_relu(peaks, 0.1)
        return self.output(nn.functional.dropout(active, 0.5, self.training))


def stock_cnn(train: Rows) -> Scorer:
    torch.manual_seed(0)
    random, cut = np.random.default_rng(0), _cut(train.texts)
    repeated = [word for word, count in Counter(chain.from_iterable(cut)).items() if count > 1]
    ids = {word: place for place, word in enumerate(repeated, _UNKNOWN + 1)}
    documents, targets = _numbered(cut, ids), torch.tensor(train.flags, dtype=torch.float32)
    network, loss = _Network(len(ids) + 2, targets.shape[1]), nn.BCEWithLogitsLoss()
    adam = torch.optim.Adam(network.parameters(), lr=1e-3, fused=True)
    for _ in range(EPOCHS):
        batches = _of_like_length(documents, random)
        random.shuffle(batches)
        for batch in batches:
            adam.zero_grad()
            loss(network([documents[row] for row in batch]), targets[batch]).backward()
            adam.step()
    network.eval()

    def score(texts: list[str]) -> np.ndarray:
        asked = _numbered(_cut(texts), ids)
        with torch.inference_mode():
            logits = torch.empty(len(asked), targets.shape[1])
            for batch in _of_like_length(asked, random):
                logits[batch] = network([asked[row] for row in batch])
        return logits.numpy()

    return score


def _cut(texts: list[str]) -> list[list[str]]:
    return [words(text)[:MAX_TOKENS] for text in texts]


def _numbered(cut: list[list[str]], ids: dict[str, int]) -> list[torch.Tensor]:
    """Each text's ids, padded to the widest kernel."""
    widest = max(KERNEL_SIZES)
    return [
        torch.tensor([ids.get(word, _UNKNOWN) for word in own] + [_PADDING] * (widest - len(own)))
        for own in cut
    ]


def _of_like_length(documents: list[torch.Tensor], random: np.random.Generator) -> list[np.ndarray]:
    """Batches that need little padding. Ties fall differently each time."""
    order = np.lexsort([random.random(len(documents)), np.array(list(map(len, documents)))])
    return np.split(order, range(BATCH_SIZE, len(order), BATCH_SIZE))
