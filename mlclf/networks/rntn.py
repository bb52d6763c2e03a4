"""The recursive neural tensor network (Socher et al. 2013), classified at its root."""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from mlclf.data.profile import Profile
from mlclf.networks import common, trees
from mlclf.networks.base import Batch, Shape
from optimizers import Choice

_SHARE = 0.7  # of each child in its parent at the start, which keeps their spread


@dataclass(frozen=True)
class RNTNSettings:
    dropout: common.Dropout = 0.1
    batch_norm: common.BatchNorm = False


class RNTN(common.PoolingNetwork):
    Settings = RNTNSettings
    space: ClassVar = {"dim": Choice([16, 24, 32]), "dropout": common.DROPOUTS}
    marks = staticmethod(trees.trees_of)

    def __init__(self, settings: RNTNSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        dim = shape.dim
        self.tensor = nn.Parameter(torch.zeros(dim, 2 * dim, 2 * dim))
        self.linear = nn.Linear(2 * dim, dim)
        self.add_head(dim)

    @staticmethod
    def defaults(profile: Profile) -> dict[str, Any]:
        dim = 32 if profile.labels > 30 else 24  # the root alone must tell the labels apart
        return common.pooling_defaults(
            profile, dim=dim, tokens="words", rate=2e-2, vector_rate=2e-2
        )

    def compose(self, children: Tensor) -> Tensor:
        """tanh(h' V h + W h + b): [nodes, 2 dim] -> [nodes, dim].

        W starts as a plain sum of the children, so that gradients reach every leaf. What is learnt
        is stored times 2 dim: a step of Adam then changes it gently, and it is applied many times.
        """
        halfway = functional.linear(children, self.tensor.flatten(0, 1))
        quadratic = (halfway.unflatten(1, self.tensor.shape[:2]) * children[:, None]).sum(dim=2)
        left, right = children.chunk(2, dim=1)
        learnt = (quadratic + self.linear(children)) / children.shape[1]
        return (_SHARE * (left + right) + learnt).tanh()

    def pool(self, batch: Batch) -> tuple[Tensor, None]:
        """All the batch's nodes of one height are composed at once, until only roots are left."""
        assert batch.marks is not None
        leaves = batch.marks != trees.BRACKET
        nodes = functional.embedding(batch.tokens[leaves], self.vectors[0](batch.distinct)[0])
        heights, lasts = batch.marks[leaves], leaves.nonzero()[:, 0]
        for height in heights[heights > 0].unique().tolist():
            lefts, rest = (heights == height).nonzero()[:, 0], (heights != height).nonzero()[:, 0]
            children = functional.embedding(torch.stack([lefts, lefts + 1], dim=1), nodes)
            # A parent takes the place of its right child, and the left one goes.
            nodes = nodes.index_copy(0, lefts + 1, self.compose(children.flatten(1)))
            nodes, heights, lasts = nodes.index_select(0, rest), heights[rest], lasts[rest]
        texts = torch.searchsorted(batch.offsets, lasts, right=True) - 1
        roots = nodes.new_zeros(len(batch.offsets) - 1, self.shape.dim)
        return roots.index_copy(0, texts, nodes), None
