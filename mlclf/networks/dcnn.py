"""The dynamic convolutional network (Kalchbrenner et al. 2014)."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import torch
from torch import Tensor, nn

from mlclf.data.profile import Profile
from mlclf.errors import InputError
from mlclf.networks import common
from mlclf.networks.base import Batch, Shape
from mlclf.networks.layers import embed, mask_of
from mlclf.settings import Sizes, setting
from optimizers import Choice, Integer


@dataclass(frozen=True)
class DCNNSettings:
    kernel_sizes: Annotated[Sizes, setting("tokens under the kernel of each layer")] = (3, 2)
    maps: Annotated[int, setting("feature maps in each layer", 1, 256)] = 4
    top_k: Annotated[int, setting("values that the last pooling keeps of each row", 1, 64)] = 3
    dropout: common.Dropout = 0.2
    batch_norm: common.BatchNorm = False


def dynamic_k(lengths: Tensor, layer: int, layers: int, top_k: int) -> Tensor:
    """max(top_k, ceil(n (L - l) / L)) for each text's own length n, at layer l from 1 to L."""
    return (-(-lengths * (layers - layer) // layers)).clamp(min=top_k)


def fold(values: Tensor) -> Tensor:
    """Add the rows in pairs: [texts, rows, maps, width] -> [texts, rows / 2, maps, width]."""
    return values.unflatten(1, (-1, 2)).sum(dim=2)


def k_max(values: Tensor, lengths: Tensor, counts: Tensor, width: int) -> Tensor:
    """In each row, the `counts` largest of a text's first `lengths` values, in their own order.

    [texts, rows, maps, any] -> [texts, rows, maps, width], with zeros after those that are kept.
    """
    with torch.no_grad():
        size = values.shape[3]
        real, wanted = (mask_of(own, size)[:, None, None] for own in (lengths, counts))
        # A stable sort settles ties the same way in any batch.
        order = values.where(real, -torch.inf).argsort(dim=3, descending=True, stable=True)
        kept = torch.empty_like(order, dtype=torch.bool).scatter_(3, order, wanted.expand_as(order))
        places = kept.cumsum(dim=3) * kept  # from 1; the others all go to a spare place 0
    return values.new_zeros(*values.shape[:3], width + 1).scatter(3, places, values)[..., 1:]


class DCNN(common.PoolingNetwork):
    Settings = DCNNSettings
    space: ClassVar = {
        "kernel_sizes": Choice([(3,), (3, 2), (5, 3), (7, 5)]),
        "maps": Choice([2, 4, 8]),
        "top_k": Integer(1, 5),
        "dropout": common.DROPOUTS,
    }

    def __init__(self, settings: DCNNSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        if shape.dim % (folded := 2 ** len(settings.kernel_sizes)):
            raise InputError(
                f"dcnn halves dim in each layer, so dim={shape.dim} must be a multiple of {folded}."
            )
        self.kernels, self.biases = nn.ModuleList(), nn.ParameterList()
        rows, maps = shape.dim, 1
        for size in settings.kernel_sizes:
            channels = rows * maps, rows * settings.maps
            self.kernels.append(
                nn.Conv1d(*channels, size, padding=size - 1, groups=rows, bias=False)
            )
            rows, maps = rows // 2, settings.maps
            self.biases.append(nn.Parameter(torch.zeros(rows, maps, 1)))
        self.add_head(rows * maps * settings.top_k)

    @staticmethod
    def defaults(profile: Profile) -> dict[str, Any]:
        return common.pooling_defaults(profile, tokens="words", dim=48)

    def pool(self, batch: Batch) -> tuple[Tensor, None]:
        own, tokens = self.settings, batch.offsets.diff()
        values, lengths = embed(self.vectors[0], batch)[0].mT[:, :, None], tokens
        layers = zip(own.kernel_sizes, self.kernels, self.biases, strict=True)
        for layer, (size, kernel, bias) in enumerate(layers, 1):
            values = kernel(values.flatten(1, 2)).unflatten(1, (-1, own.maps))  # wide: it grows
            lengths = lengths + size - 1
            counts = dynamic_k(tokens, layer, len(self.kernels), own.top_k)
            width, counts = int(counts.max()), counts.minimum(lengths)
            values, lengths = k_max(fold(values), lengths, counts, width), counts
            values = (values + bias).tanh() * mask_of(lengths, width)[:, None, None]
        return values.flatten(1), None
