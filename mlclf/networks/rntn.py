"""The recursive neural tensor network (Socher et al. 2013), classified at its root."""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from mlclf.networks import common, trees
from mlclf.networks.base import Batch, Shape
from mlclf.task import Profile
from optimizers import Choice


@dataclass(frozen=True)
class RNTNSettings:
    dropout: common.Dropout = 0.0


class RNTN(common.PoolingNetwork):
    Settings = RNTNSettings
    space: ClassVar = {"dim": Choice([16, 24, 32]), "dropout": common.DROPOUTS}
    marks = staticmethod(trees.trees_of)

    def __init__(self, settings: RNTNSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        dim = shape.dim
        # V is this over 2 dim. Adam moves every entry as far, and an output sums 4 dim^2 of them.
        self.tensor = nn.Parameter(torch.zeros(dim, 2 * dim, 2 * dim))
        self.linear = nn.Linear(2 * dim, dim)
        with torch.no_grad():  # it starts as a sum of leaves, so that gradients reach them all
            self.linear.weight[:] = torch.eye(dim).repeat(1, 2) * 0.7
            self.linear.bias.zero_()
        self.head = nn.Linear(dim, shape.labels)

    @staticmethod
    def defaults(profile: Profile) -> dict[str, Any]:
        return common.plain_defaults(profile, dim=24, tokens="words")

    def compose(self, children: Tensor) -> Tensor:
        """tanh(h' V h + W h + b): [nodes, 2 dim] -> [nodes, dim]."""
        halfway = functional.linear(children, self.tensor.flatten(0, 1))
        quadratic = (halfway.unflatten(1, self.tensor.shape[:2]) * children[:, None]).sum(dim=2)
        return (quadratic / children.shape[1] + self.linear(children)).tanh()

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
