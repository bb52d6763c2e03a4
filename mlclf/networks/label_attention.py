"""Label-semantic attention (Xiao et al. 2020): each label's name picks out its own words."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from mlclf.data.profile import Profile
from mlclf.networks.base import Batch, Network, Shape, TokenVectors
from mlclf.networks.common import DROPOUTS, WIDTHS, Dropout, Hidden, plain_defaults
from mlclf.networks.layers import Recurrent, masked_softmax, pad
from mlclf.text.vocabulary import UNKNOWN, Packed

_NAME_TOKENS = 32  # known tokens read of a label's name


@dataclass(frozen=True)
class LabelAttentionSettings:
    hidden: Hidden = 64
    dropout: Dropout = 0.2


class LabelAttention(Network):
    """A label's vector is the mean of its name's token vectors, or is learnt if it has none."""

    Settings = LabelAttentionSettings
    space: ClassVar = {"hidden": WIDTHS, "dropout": DROPOUTS}

    def __init__(self, settings: LabelAttentionSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.recurrent = Recurrent(shape.dim, settings.hidden)
        self.query = nn.Linear(shape.dim, self.recurrent.outputs, bias=False)
        self.nameless = nn.Parameter(torch.randn(shape.labels, shape.dim) * TokenVectors.SPREAD)
        self.head = nn.Linear(self.recurrent.outputs, shape.labels)
        self.names: Tensor
        self.register_buffer("names", torch.full((shape.labels, _NAME_TOKENS), UNKNOWN))

    @staticmethod
    def defaults(profile: Profile) -> dict[str, Any]:
        return plain_defaults(profile, rate=6e-3)

    def read_names(self, names: Packed) -> None:
        for label, (start, end) in enumerate(pairwise(names.offsets)):
            ids = torch.from_numpy(names.ids[start:end])
            known = ids[ids != UNKNOWN][:_NAME_TOKENS]
            self.names[label, : len(known)] = known

    def forward(self, batch: Batch) -> Tensor:
        states, weights = self._attend(batch)
        # A label's score is linear in its text vector, so that vector need never be formed.
        kept = functional.dropout(
            torch.ones_like(states[:, :1]), self.settings.dropout, self.training
        )
        evidence = self.head.weight @ (states * kept).mT  # [texts, labels, width]
        return ((weights * evidence).sum(dim=2) + self.head.bias)[None]

    def focus(self, *batches: Batch) -> Tensor:
        return self._attend(batches[0])[1][0, :, : len(batches[0].tokens)]

    def _attend(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The states [texts, width, 2 hidden], and each label's weights [texts, labels, width]."""
        named = self.names != UNKNOWN
        # One look-up serves texts and names, since a step may use a row of vectors only once.
        ids, places = torch.cat([batch.distinct, self.names[named]]).unique(return_inverse=True)
        vectors, in_names = self.vectors[0](ids)[0], places[len(batch.distinct) :]
        counts = named.sum(dim=1)
        labels = functional.embedding_bag(in_names, vectors, counts.cumsum(0) - counts, mode="mean")
        labels = labels.where(named[:, :1], self.nameless)  # [labels, dim]
        values, mask = pad(vectors, batch.offsets, places[batch.tokens])
        states = self.recurrent(values, mask)
        return states, masked_softmax(self.query(labels) @ states.mT, mask[:, None])
