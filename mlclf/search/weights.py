"""A network's weights as particles. The token vectors stay out: Word2vec has set them."""

from dataclasses import replace

import numpy as np
import torch

from mlclf.fitting.losses import Loss
from mlclf.fitting.members.network import NetworkSpec, Population
from mlclf.fitting.task import Task
from mlclf.networks import feeds

_WINDOW_FLOATS = 1 << 28  # a device holds every window of a pass, so long texts go in turns


def population(task: Task, spec: NetworkSpec, size: int, seed: int) -> Population:
    """Whatever its seed, every network gets the same vectors, so a particle means one thing."""
    made = replace(spec, population=size, seed=seed % 2**32).untrained(task)
    shared = replace(spec, population=1).untrained(task)
    stacked, one = (p.network.get_parameter("vectors.0.weight").detach() for p in (made, shared))
    stacked.view(size, -1)[:] = one.view(1, -1)
    return made


def read_weights(networks: Population) -> np.ndarray:
    """[networks, weights]"""
    return torch.cat(_searched(networks), dim=1).cpu().numpy()


def write_weights(networks: Population, positions: np.ndarray) -> None:
    """Give the first networks of the population these weights."""
    parts = _searched(networks)
    pieces = torch.from_numpy(positions).split([part.shape[1] for part in parts], dim=1)
    for part, piece in zip(parts, pieces, strict=True):
        part[: len(piece)] = piece


class Fitness:
    """The loss of a forward pass over a fixed sample of the training texts."""

    def __init__(self, task: Task, spec: NetworkSpec, texts: int, at_once: int) -> None:
        self._task, self._spec, self._size = task, spec, at_once
        self._networks = population(task, spec, at_once, spec.seed)
        device, feed = self._networks.network.eval().device, self._networks.feed(task.train.corpus)
        sample = np.random.default_rng(spec.seed).permutation(len(task.train.corpus))[:texts]
        columns = spec.architecture.filters * sum(spec.architecture.kernel_sizes)
        turns = feeds.by_tokens(feed.lengths[sample], _WINDOW_FLOATS // (at_once * columns))
        self._batches = [feed.arguments(sample[rows], device) for rows in turns]
        self._loss = Loss.of(task.train.targets, sample[np.concatenate(turns)], task.exclusive)

    def starts(self, count: int) -> np.ndarray:
        """Ordinary random starting weights, one row for each particle."""
        seeds = range(self._spec.seed, self._spec.seed + count, self._size)
        groups = (population(self._task, self._spec, self._size, seed) for seed in seeds)
        return np.concatenate([read_weights(group) for group in groups])[:count]

    @torch.inference_mode()
    def __call__(self, positions: np.ndarray) -> np.ndarray:
        losses = []
        for first in range(0, len(positions), self._size):
            write_weights(self._networks, positions[first : first + self._size])
            logits = torch.cat([self._networks.network(*batch) for batch in self._batches], dim=1)
            losses.append(self._loss(logits))
        return torch.cat(losses)[: len(positions)].cpu().numpy()


def _searched(networks: Population) -> list[torch.Tensor]:
    return [
        parameter.detach().view(networks.spec.population, -1)
        for name, parameter in networks.network.named_parameters()
        if not name.startswith("vectors.")
    ]
