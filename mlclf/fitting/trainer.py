"""The one trainer: warm-up and linear decay, a check after each epoch, and early stopping."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import torch

from mlclf.data.targets import Targets
from mlclf.errors import InputError
from mlclf.evaluation.metrics import break_even
from mlclf.fitting.adam import Adam, Group
from mlclf.fitting.losses import Loss
from mlclf.fitting.monitor import Monitor
from mlclf.fitting.stages import TrainingSettings
from mlclf.networks import feeds
from mlclf.networks.base import Network
from mlclf.networks.feeds import PADDED_TOKENS, Feed, TokenFeed
from mlclf.networks.text_cnnm import TextCNNM
from mlclf.networks.text_cnnm_gradients import Gradient, Gradients
from mlclf.progress import progress
from mlclf.threads import one_blas_thread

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
    backward = _backward_pass(network, examples.feed, settings.token_dropout, random)
    best = _Best(network)
    total = settings.epochs * math.ceil(len(examples.targets) / settings.batch_size)
    step, stop = 0, False
    with one_blas_thread(), progress(f"Training {type(network).__name__}", total) as advance:
        for epoch in range(1, settings.epochs + 1):
            network.train()
            lengths = examples.feed.lengths
            for texts in feeds.shuffled(lengths, settings.batch_size, network.pads, random):
                loss = Loss.of(examples.targets, texts, exclusive, settings.positive_weight)
                step += 1
                scale = min(step / (_WARM_UP * total), 1, (total - step + 1) / total * 1.05)
                optimizer.step(scale, backward(texts, loss))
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


def _backward_pass(
    network: Network, feed: Feed, hidden: float, random: np.random.Generator
) -> Callable[[np.ndarray, Loss], dict[str, Gradient] | None]:
    """What finds a batch's gradients. It returns them, or leaves them on the parameters."""
    if not (isinstance(network, TextCNNM) and network.taps.is_cpu):
        return partial(_autograd, network, feed, hidden)
    gradients, ids = Gradients(network, random), cast(TokenFeed, feed)
    return lambda texts, loss: gradients(*ids.arrays(0, texts, hidden), loss.slopes)


def _autograd(network: Network, feed: Feed, hidden: float, texts: np.ndarray, loss: Loss) -> None:
    """Long padded texts go a few at a time, which bounds the memory."""
    lengths, pieces = feed.lengths[texts], [np.arange(len(texts))]
    if network.pads and len(texts) * lengths.max() > PADDED_TOKENS:
        pieces = feeds.by_tokens(lengths, PADDED_TOKENS)
    for rows in pieces:
        logits = network(*feed.arguments(texts[rows], network.device, hidden))
        loss.take(rows)(logits).sum().backward()
    if len(pieces) > 1:
        for table in network.vectors.parameters():
            if table.grad is not None and table.grad.is_sparse:
                table.grad = table.grad.coalesce()  # Adam takes each row once


def _validate(network: Network, validation: LabelledFeed, exclusive: bool) -> np.ndarray:
    logits = feeds.score(network, validation.feed)
    return np.array([break_even(own, validation.targets, exclusive) for own in logits])


def _groups(
    network: Network, settings: TrainingSettings, scales: np.ndarray | None
) -> dict[str, Group]:
    scales = np.ones(network.shape.population) if scales is None else scales
    return {
        name: Group(
            parameter,
            scales * (settings.vector_rate if name.startswith("vectors.") else settings.rate),
            0.0 if "bias" in name else settings.weight_decay,
        )
        for name, parameter in network.named_parameters()
        if parameter.requires_grad
    }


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
