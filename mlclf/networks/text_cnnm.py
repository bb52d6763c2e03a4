"""Text-CNNM: kernels of several sizes, Leaky ReLU, max-pooling and one fully connected layer."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from mlclf.data.profile import Profile
from mlclf.inference.quantization import Precision
from mlclf.inference.scorers.base import Scorer
from mlclf.inference.scorers.convolution import ConvolutionScorer
from mlclf.networks.base import Batch, Network, Shape
from mlclf.networks.window_max import convolve_and_pool
from mlclf.settings import Sizes, setting
from mlclf.text.vocabulary import Vocabulary
from optimizers import Choice, Real


@dataclass(frozen=True)
class TextCNNMSettings:
    kernel_sizes: Annotated[Sizes, setting("tokens under each kernel")] = (1, 2, 3)
    filters: Annotated[int, setting("filters of each kernel", 1, 8192)] = 128
    slope: Annotated[float, setting("Leaky ReLU's slope below zero", 0, 1)] = 0.1
    dropout: Annotated[float, setting("share of the filters dropped in training", 0, 0.95)] = 0.3
    vector_dropout: Annotated[float, setting("the same of the vectors' columns", 0, 0.95)] = 0.0
    variants: Annotated[
        int, setting("networks that try other rates and dropouts at once; the best stay", 1, 256)
    ] = 1


class StackedLinear(nn.Module):
    """A fully connected layer for each network of a population."""

    def __init__(self, population: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = _uniform(population, outputs, inputs, fan_in=inputs)
        self.bias = nn.Parameter(torch.zeros(population, 1, outputs))

    def forward(self, features: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, features, self.weight.mT)


class TextCNNM(Network):
    """Every weight is stacked for a population of networks, which read the same batches."""

    Settings = TextCNNMSettings
    space: ClassVar = {
        "kernel_sizes": Choice([(1, 2), (1, 2, 3), (1, 3, 5)]),
        "filters": Choice([128, 256]),
        "dim": Choice([64, 128]),
        "positive_weight": Real(2, 16, log=True),
        "weight_decay": Choice([0.0, 0.1]),
        "dropout": Real(0, 0.6),
        "vector_dropout": Real(0.1, 0.6),
    }
    stacks = True
    pads = False

    def __init__(self, settings: TextCNNMSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        sizes, filters, population = settings.kernel_sizes, settings.filters, shape.population
        fan_in = shape.dim * sum(sizes) / len(sizes)
        self.taps = _uniform(population, sum(sizes) * filters, shape.dim, fan_in=fan_in)
        self.bias = nn.Parameter(torch.zeros(population, 1, len(sizes) * filters))
        self.head = StackedLinear(population, len(sizes) * filters, shape.labels)
        self.dropouts = np.full(population, settings.dropout)  # trials may differ in it

    @staticmethod
    def defaults(profile: Profile) -> dict[str, Any]:
        rows, tokens = profile.rows, profile.rows * profile.length + 1
        large = tokens > 10_000_000  # then one view and one round will do
        # An encoder's vectors know more and learn slowly, which many rows can make use of.
        full = profile.encoder is not None and rows >= 3000
        return {
            "tokens": "both" if not large else "chars" if profile.chinese > 0.5 else "words",
            "wide": True,
            "refit": rows < 100_000 and not large,
            "vectors": "random",
            "pretrained": "auto",
            "teach": True,
            **size_of(profile, full),
            "second_cost": 0.25 * full,  # noisy labels want a looser SVM, and the mix can tell
            "batch_size": 32 if rows < 5_000 else 64 if rows < 30_000 else 128,
            "rate": 5e-3,
            "vector_rate": 2e-2,
            "momentum": 0.5,  # a rare token's row is seldom updated, so its momentum goes stale
            "positive_weight": 4.0,
            "token_dropout": 0.1,
            "vector_dropout": 0.25,
        }

    def forward(self, batch: Batch) -> Tensor:
        pool = self._features_with_dropout if self.training else self._features
        return self.head(pool(batch))  # [networks, texts, labels]

    def activate(self, maxima: Tensor) -> Tensor:
        """Leaky ReLU keeps order, so it and the bias can wait until after the maximum."""
        return nn.functional.leaky_relu(maxima + self.bias, self.settings.slope)

    def _features(self, batch: Batch) -> Tensor:
        """[networks, texts, features]"""
        sizes = self.settings.kernel_sizes
        vectors = self.vectors[0](batch.distinct)  # [networks, distinct, dim]
        maxima = convolve_and_pool(vectors, self.taps, batch.tokens, batch.offsets, sizes)
        return self.activate(maxima)

    def _features_with_dropout(self, batch: Batch) -> Tensor:
        """All of a batch drops the same filters, and the same columns of its token vectors.

        So what is dropped is never computed (batchwise dropout, Graham et al. 2015).
        """
        own, dim, device = self.settings, self.shape.dim, self.taps.device
        sizes, counts = own.kernel_sizes, count_kept(own.filters, self.dropouts)
        filters = torch.randperm(own.filters, device=device)[: counts.max()]
        columns = torch.randperm(dim, device=device)[: count_kept(dim, own.vector_dropout)]
        taps = self.taps.unflatten(1, (-1, own.filters)).index_select(2, filters).flatten(1, 2)
        vectors, taps = _take(self.vectors[0](batch.distinct), columns), _take(taps, columns)
        maxima = convolve_and_pool(vectors, taps, batch.tokens, batch.offsets, sizes)
        maxima = _put(maxima.unflatten(2, (len(sizes), -1)), filters, own.filters).flatten(2)
        # A network that drops more than the others keeps just the first of their filters.
        shares = (np.arange(len(filters)) < counts[:, None]) * (own.filters / counts[:, None])
        scales = _put(maxima.new_tensor(shares), filters, own.filters).tile(len(sizes))[:, None]
        return self.activate(maxima * (dim / len(columns))) * scales

    def compiled(self, vocabularies: list[Vocabulary], precision: Precision) -> Scorer:
        own = self.settings
        return ConvolutionScorer.of(
            own.kernel_sizes, own.slope, vocabularies[0], self.weights(), precision
        )


def size_of(profile: Profile, full: bool) -> dict[str, int]:
    """The vectors' width, and enough epochs to see so many texts or tokens, whichever is first."""
    dim, texts, tokens, most = (128, 120e3, 30e6, 16) if full else (64, 80e3, 20e6, 12)
    by_tokens = round(tokens / (profile.rows * profile.length + 1))
    epochs = min(max(round(texts / profile.rows), 3), max(by_tokens, 5), most)
    return {"dim": dim, "epochs": epochs if profile.rows < 300_000 else 1}


def count_kept(total: int, dropout: np.ndarray | float) -> np.ndarray:
    """How many are left. Of many, a multiple of 8 is dropped, to keep vector registers full."""
    step = 8 if total >= 64 else 1
    return (total - step * np.round(total * dropout / step)).clip(1).astype(int)


def _take(values: Tensor, places: Tensor) -> Tensor:
    """These places of the last axis. On that axis, `gather` is far faster than `index_select`."""
    return values.gather(-1, places.expand(*values.shape[:-1], -1))


def _put(values: Tensor, places: Tensor, width: int) -> Tensor:
    """The values at these places of a wider last axis, and zeros at the others."""
    return values.new_zeros(*values.shape[:-1], width).scatter(-1, places.expand_as(values), values)


def _uniform(*shape: int, fan_in: float) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-(fan_in**-0.5), fan_in**-0.5))
