"""A network's weights as particles. The token vectors stay out: Word2vec has set them."""

import numpy as np
import torch

from mlclf.member import Settings
from mlclf.task import Task
from mlclf.training import trainer
from mlclf.training.member import NetworkMember


def population(task: Task, settings: Settings, size: int, seed: int) -> NetworkMember:
    """Whatever its seed, every network gets the same vectors, so a particle means one thing."""
    member = NetworkMember.untrained(task, {**settings, "ensemble": size, "seed": seed % 2**32})
    shared = NetworkMember.untrained(task, {**settings, "ensemble": 1})
    stacked, one = (m.network.get_parameter("vectors.0.weight").detach() for m in (member, shared))
    stacked.view(size, -1)[:] = one.view(1, -1)
    return member


def read_weights(member: NetworkMember) -> np.ndarray:
    """[networks, weights]"""
    return torch.cat(_searched(member), dim=1).cpu().numpy()


def write_weights(member: NetworkMember, positions: np.ndarray) -> None:
    """Give the first networks of the population these weights."""
    parts = _searched(member)
    pieces = torch.from_numpy(positions).split([part.shape[1] for part in parts], dim=1)
    for part, piece in zip(parts, pieces, strict=True):
        part[: len(piece)] = piece


class Fitness:
    """The loss of a forward pass over a fixed sample of the training texts."""

    def __init__(self, task: Task, settings: Settings, texts: int, at_once: int) -> None:
        self._task, self._settings = task, settings
        self._member = population(task, settings, at_once, settings["seed"])
        self._member.network.eval()
        device = trainer.device_of(self._member.network)
        sample = np.random.default_rng(settings["seed"]).permutation(len(task.train.corpus))[:texts]
        self._batches = self._member.feed(task.train.corpus).arguments(sample, device)
        self._truth = trainer.dense_rows(task.train.truth, sample, device)

    def starts(self, count: int) -> np.ndarray:
        """Ordinary random starting weights, one row for each particle."""
        size, seed = self._member.settings["ensemble"], self._settings["seed"]
        firsts = range(0, count, size)
        groups = (population(self._task, self._settings, size, seed + first) for first in firsts)
        return np.concatenate([read_weights(group) for group in groups])[:count]

    @torch.inference_mode()
    def __call__(self, positions: np.ndarray) -> np.ndarray:
        size, losses = self._member.settings["ensemble"], []
        for first in range(0, len(positions), size):
            write_weights(self._member, positions[first : first + size])
            logits = self._member.network(*self._batches)
            losses.append(trainer.losses(logits, self._truth, self._task.exclusive))
        return torch.cat(losses)[: len(positions)].cpu().numpy()


def _searched(member: NetworkMember) -> list[torch.Tensor]:
    return [
        parameter.detach().view(member.settings["ensemble"], -1)
        for name, parameter in member.network.named_parameters()
        if not name.startswith("vectors.")
    ]
