"""The one trainer: warm-up and linear decay, a check after each epoch, and early stopping."""

import math
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from mlclf.data.targets import Targets
from mlclf.errors import InputError
from mlclf.evaluation.metrics import break_even
from mlclf.fitting.adam import Adam, Group
from mlclf.fitting.monitor import Monitor
from mlclf.fitting.stages import TrainingSettings
from mlclf.networks import feeds
from mlclf.networks.base import Network
from mlclf.networks.feeds import PADDED_TOKENS, Feed
from mlclf.progress import progress

_WARM_UP = 0.05  # share of the steps


class LabelledFeed(NamedTuple):
    feed: Feed
    targets: Targets


class Outcome(NamedTuple):
    """For each network of the population, the epoch that was kept and its validation score."""

    epochs: np.ndarray
    scores: np.ndarray


def train(
    network: Network,
    examples: LabelledFeed,
    validation: LabelledFeed | None,
    exclusive: bool,
    settings: TrainingSettings,
    seed: int,
    monitor: Monitor | None = None,
    rate_scales: np.ndarray | None = None,
) -> Outcome:
    """Train every network of a population, and leave each as it was at its best epoch.

    `exclusive` says that every text has exactly one label. `rate_scales` multiplies the rates of
    each network. Without validation examples the last epoch is kept.
    """
    monitor = monitor or Monitor()
    random = np.random.default_rng(seed)
    optimizer = Adam(_groups(network, settings, rate_scales), settings.momentum)
    best = _Best(network)
    total = settings.epochs * math.ceil(len(examples.targets) / settings.batch_size)
    step, stop = 0, False
    with progress(f"Training {type(network).__name__}", total) as advance:
        for epoch in range(1, settings.epochs + 1):
            network.train()
            lengths = examples.feed.lengths
            for texts in feeds.shuffled(lengths, settings.batch_size, network.pads, random):
                _backward(network, examples, texts, exclusive, settings)
                step += 1
                optimizer.step(min(step / (_WARM_UP * total), 1, (total - step + 1) / total * 1.05))
                advance()
                if stop := monitor.after_step(step / total):
                    break
            network.eval()
            if validation is not None:
                scores = _validate(network, validation, exclusive)
                best.consider(epoch, scores, len(validation.targets))
                stop |= monitor.after_epoch(step / total, float(best.scores.max()))
                # A falling rate brings late gains, so a lull in the first half does not count.
                stop |= epoch - max(best.epochs.max(), settings.epochs // 2) >= settings.patience
            if stop:
                break
    best.restore()
    if not all(parameter.sum().isfinite() for parameter in network.parameters()):
        raise InputError(f"Training diverged. Lower the setting rate={settings.rate}.")
    return Outcome(np.where(best.epochs, best.epochs, settings.epochs), best.scores)


def losses(
    logits: Tensor, values: Tensor, weights: Tensor, exclusive: bool, positive_weight: float = 1.0
) -> Tensor:
    """Each network's mean loss per text: softmax if labels exclude each other, else sigmoids."""
    if exclusive:
        return -(logits.log_softmax(dim=-1) * (values * weights)).sum(dim=(1, 2)) / len(values)
    weights = weights * (1 + (positive_weight - 1) * values)
    each = functional.binary_cross_entropy_with_logits(
        logits, values.expand_as(logits), weights, reduction="none"
    )
    return each.sum(dim=(1, 2)) / len(values)


def dense_targets(targets: Targets, texts: np.ndarray, device: torch.device) -> list[Tensor]:
    """The values and the weights of some texts' cells."""
    weights = targets.row_weights[texts, None]
    if targets.unjudged.nnz:
        weights = weights * ~_dense_rows(targets.unjudged, texts)
    arrays = _dense_rows(targets.values, texts), weights
    return [torch.from_numpy(array).to(device) for array in arrays]


def _dense_rows(matrix: sparse.csr_array, texts: np.ndarray) -> np.ndarray:
    """It is several times faster than slicing the matrix."""
    starts, lengths = matrix.indptr[texts], matrix.indptr[texts + 1] - matrix.indptr[texts]
    entries = np.arange(lengths.sum()) + (starts - lengths.cumsum() + lengths).repeat(lengths)
    rows = np.zeros((len(texts), matrix.shape[1]), matrix.dtype)
    rows[np.arange(len(texts)).repeat(lengths), matrix.indices[entries]] = matrix.data[entries]
    return rows


def _backward(
    network: Network,
    examples: LabelledFeed,
    texts: np.ndarray,
    exclusive: bool,
    settings: TrainingSettings,
) -> None:
    """Find a batch's gradients. Long padded texts go a few at a time, which bounds the memory."""
    device, lengths = network.device, examples.feed.lengths[texts]
    pieces = [texts]
    if network.pads and len(texts) * lengths.max() > PADDED_TOKENS:
        pieces = [texts[rows] for rows in feeds.by_tokens(lengths, PADDED_TOKENS)]
    for piece in pieces:
        logits = network(*examples.feed.arguments(piece, device, settings.token_dropout))
        values, weights = dense_targets(examples.targets, piece, device)
        loss = losses(logits, values, weights, exclusive, settings.positive_weight).sum()
        (loss if len(pieces) == 1 else loss * len(piece) / len(texts)).backward()
    if len(pieces) > 1:
        for table in network.vectors.parameters():
            if table.grad is not None and table.grad.is_sparse:
                table.grad = table.grad.coalesce()  # Adam takes each row once


def _validate(network: Network, validation: LabelledFeed, exclusive: bool) -> np.ndarray:
    logits = feeds.score(network, validation.feed)
    return np.array([break_even(own, validation.targets, exclusive) for own in logits])


def _groups(network: Network, settings: TrainingSettings, scales: np.ndarray | None) -> list[Group]:
    scales = np.ones(network.shape.population) if scales is None else scales
    return [
        Group(
            parameter,
            scales * (settings.vector_rate if name.startswith("vectors.") else settings.rate),
            0.0 if "bias" in name else settings.weight_decay,
        )
        for name, parameter in network.named_parameters()
        if parameter.requires_grad
    ]


class _Best:
    """A copy of each network's weights at its best epoch so far."""

    def __init__(self, network: Network) -> None:
        population = network.shape.population
        trained = (parameter for parameter in network.parameters() if parameter.requires_grad)
        statistics = (buffer for buffer in network.buffers() if buffer.is_floating_point())
        self._live = [part.detach().view(population, -1) for part in (*trained, *statistics)]
        self._kept = [torch.empty_like(weights) for weights in self._live]
        self.epochs, self.scores = np.zeros(population, int), np.full(population, -1.0)
        self._peaks = np.zeros(population)

    def consider(self, epoch: int, scores: np.ndarray, texts: int) -> None:
        """A later epoch has had a lower rate, so it loses only by more than chance would give."""
        self._peaks = np.maximum(self._peaks, scores)
        chance = 0.5 * np.sqrt(self._peaks * (1 - self._peaks) / texts)
        for network in np.flatnonzero(scores >= self._peaks - chance):
            self.epochs[network], self.scores[network] = epoch, scores[network]
            for kept, live in zip(self._kept, self._live, strict=True):
                kept[network] = live[network]

    def restore(self) -> None:
        if self.epochs.all():
            for kept, live in zip(self._kept, self._live, strict=True):
                live.copy_(kept)
