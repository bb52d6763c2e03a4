"""The hierarchical convolutional attention network (Gao et al. 2018), which has no recurrence."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from mlclf.data.profile import Profile
from mlclf.errors import InputError
from mlclf.networks import common
from mlclf.networks.base import Shape
from mlclf.networks.hierarchy import LONGEST_SENTENCE, Hierarchy
from mlclf.networks.layers import masked_softmax, windows
from mlclf.settings import setting
from optimizers import Choice


@dataclass(frozen=True)
class HCANSettings:
    heads: Annotated[int, setting("heads of each self-attention", 1, 64)] = 2
    dropout: common.Dropout = 0.2
    batch_norm: common.BatchNorm = False


class _Level(nn.Module):
    def __init__(self, dim: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.positions = nn.Parameter(
            torch.zeros(LONGEST_SENTENCE, dim)
        )  # later ones share the last
        self.kernels = nn.Linear(3 * dim, 6 * dim)  # two each of queries, keys and values
        self.norm = nn.LayerNorm(dim)
        self.query = nn.Parameter(torch.zeros(dim))

    def forward(self, values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        (texts, width, dim), device = values.shape, values.device
        places = torch.arange(width, device=device).clamp(max=LONGEST_SENTENCE - 1)
        values = (values + functional.embedding(places, self.positions)) * mask[..., None]
        most, second_values = self.kernels(windows(values, 3)).split([5 * dim, dim], dim=2)
        maps = torch.cat([functional.elu(most), second_values.tanh()], dim=2)
        # The two attentions run as one with twice the heads: [texts, 2 heads, width, dim / heads].
        split = maps.view(texts, width, 3, 2 * self.heads, -1).unbind(2)
        queries, keys, contents = (part.transpose(1, 2) for part in split)
        visible = functional.pad(mask[:, 1:], (1, 0), value=True)  # never nothing, which gives NaN
        attended = functional.scaled_dot_product_attention(
            queries, keys, contents, visible[:, None, None]
        )
        first, second = attended.transpose(1, 2).flatten(2).chunk(2, dim=2)
        states = self.norm(first * second)  # [texts, width, dim]
        weights = masked_softmax(states @ self.query / dim**0.5, mask)
        return (weights[..., None] * states).sum(dim=1), weights


class HCAN(Hierarchy):
    Settings = HCANSettings
    space: ClassVar = {
        "dim": Choice([32, 64, 128, 48]),
        "heads": Choice([1, 2, 4]),
        "dropout": common.DROPOUTS,
    }

    def __init__(self, settings: HCANSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        if shape.dim % settings.heads:
            raise InputError(f"dim={shape.dim} must be a multiple of heads={settings.heads}.")
        self.words = _Level(shape.dim, settings.heads)
        self.sentences = _Level(shape.dim, settings.heads)
        self.add_head(shape.dim)

    @staticmethod
    def defaults(profile: Profile) -> dict[str, Any]:
        own = {"dim": 48} if profile.exclusive else {"dim": 64, "vector_rate": 1e-2}
        return Hierarchy.defaults(profile) | own | {"rate": 4e-3}
