"""What every network is: batches of token ids in, logits out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mlclf.data.profile import Profile
from mlclf.inference.quantization import Precision
from mlclf.inference.scorers.base import Arrays, Scorer
from mlclf.text.corpus import Corpus
from mlclf.text.vocabulary import Packed, Vocabulary


class Batch(NamedTuple):
    """Texts end to end, in one view. Token t of the batch has the id `distinct[tokens[t]]`."""

    distinct: Tensor  # [distinct] vocabulary ids, each once
    tokens: Tensor  # [tokens] positions in `distinct`
    offsets: Tensor  # [texts + 1] where each text starts in `tokens`, and where the last ends
    marks: Tensor | None = None  # [tokens] from `Network.marks`, in the first view only


@dataclass(frozen=True)
class Shape:
    """The sizes that come from the data and from other stages."""

    vocabularies: tuple[int, ...]  # ids in each view, the unknown token's included
    dim: int
    labels: int
    population: int = 1


class TokenVectors(nn.Module):
    """A vector per id for each network of a population. Its gradient holds only the rows used."""

    SPREAD = 0.1  # deviation of the first values

    def __init__(self, ids: int, dim: int, population: int = 1) -> None:
        super().__init__()
        self.ids, self.population = ids, population
        self.weight = nn.Parameter(torch.empty(population * ids, dim).normal_(std=self.SPREAD))

    def forward(self, distinct: Tensor) -> Tensor:
        """[distinct] -> [population, distinct, dim]. Call it once a step: rows must not repeat."""
        firsts = torch.arange(self.population, device=distinct.device) * self.ids
        return nn.functional.embedding(firsts[:, None] + distinct, self.weight, sparse=True)

    @torch.no_grad()
    def start_from(self, vectors: Tensor) -> None:
        """Take the rows of `vectors` [ids, dim] that are not all zero."""
        given = vectors.any(dim=1)
        self.weight.view(self.population, self.ids, -1)[:, given] = vectors[given] * self.SPREAD


class Network(nn.Module):
    """`forward` takes one `Batch` per view and returns logits, [population, texts, labels].

    A subclass sets `head`, its last layer, whose `bias` starts at the labels' prior.
    """

    Settings: ClassVar[type]
    space: ClassVar[Mapping[str, Any]] = {}  # what a search may vary
    stacks: ClassVar[bool] = False  # whether it takes a population above one
    pads: ClassVar[bool] = True  # if so, batches are made of texts of like length
    head: Any

    def __init__(self, settings: Any, shape: Shape) -> None:
        super().__init__()
        self.settings, self.shape = settings, shape
        self.vectors = nn.ModuleList(
            TokenVectors(ids, shape.dim, shape.population) for ids in shape.vocabularies
        )

    @staticmethod
    def views(tokens: str) -> tuple[str, ...]:
        """The corpus views that it reads, when its tokens are `words` or `chars`."""
        return (tokens,)

    @staticmethod
    def defaults(profile: Profile) -> dict[str, Any]:
        """The settings, of any stage, that suit it on such data."""
        return {}

    @staticmethod
    def marks(corpus: Corpus, view: str) -> np.ndarray | None:
        """An int32 for each token of its first view, if it needs more of a text than ids."""
        return None

    def read_names(self, names: Packed) -> None:
        """Take the ids of the labels' names, before training, if it has a use for them."""

    def weights(self) -> Arrays:
        return {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}

    def compiled(self, vocabularies: list[Vocabulary], precision: Precision) -> Scorer | None:
        """A scorer that needs no torch, if there is one for this architecture."""
        return None

    @property
    def device(self) -> torch.device:
        return self.head.bias.device

    def sentence_focus(self, batch: Batch) -> tuple[Tensor, Tensor] | None:
        """For one text read sentence by sentence, their bounds in tokens and their weights."""
        return None

    def focus(self, *batches: Batch) -> Tensor | None:
        """Where it looks in one text: [labels or 1, tokens of the first view], rows summing to 1.

        None for a network that has no such weights.
        """
        return None
