"""Text-CNNM: kernels of several sizes, Leaky ReLU, max-pooling and one fully connected layer."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import torch
from torch import Tensor, nn

from mlclf.networks.base import Batch, Network, Shape
from mlclf.networks.window_max import convolve_and_pool, window_max
from mlclf.settings import Sizes, setting
from mlclf.task import Profile
from optimizers import Choice, Real

TABLE_BYTES = 512 << 20  # above this, tokens are projected batch by batch


@dataclass(frozen=True)
class TextCNNMSettings:
    kernel_sizes: Annotated[Sizes, setting("tokens under each kernel")] = (1, 2, 3)
    filters: Annotated[int, setting("filters of each kernel", 1, 8192)] = 128
    slope: Annotated[float, setting("Leaky ReLU's slope below zero", 0, 1)] = 0.1
    dropout: Annotated[float, setting("share of the features dropped in training", 0, 0.95)] = 0.3
    vector_dropout: Annotated[float, setting("the same within token vectors", 0, 0.95)] = 0.0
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
        "kernel_sizes": Choice([(1, 2), (1, 2, 3), (2, 3, 4), (1, 3, 5)]),
        "filters": Choice([128, 256]),
        "dim": Choice([64, 128]),
        "slope": Real(0.01, 0.5, log=True),
        "dropout": Real(0, 0.6),
        "vector_dropout": Real(0, 0.5),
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
        self.dropout: Tensor  # a share per network, so that trials can differ in it
        self.register_buffer("dropout", torch.full((population, 1, 1), settings.dropout), False)
        self._table: Tensor | None = None

    @staticmethod
    def defaults(profile: Profile) -> dict[str, Any]:
        rows, tokens = profile.rows, profile.rows * profile.length + 1
        large = tokens > 10_000_000  # then one view and one round will do
        epochs = min(max(round(120_000 / rows), 3), max(round(30_000_000 / tokens), 5), 16)
        return {
            "tokens": "both" if not large else "chars" if profile.chinese > 0.5 else "words",
            "wide": True,
            "refit": rows < 100_000 and not large,
            "vectors": "random",
            "epochs": epochs if rows < 300_000 else 1,
            "batch_size": 32 if rows < 5_000 else 64 if rows < 30_000 else 128,
            "rate": 5e-3,
            "vector_rate": 2e-2,
            "momentum": 0.5,  # a rare token's row is seldom updated, so its momentum goes stale
            "positive_weight": 4.0,
            "token_dropout": 0.1,
            "vector_dropout": 0.25,
        }

    def forward(self, batch: Batch) -> Tensor:
        features = self.activate(self._pool(batch))  # [networks, texts, features]
        if self.training:
            features = _drop(features, self.dropout)
        return self.head(features)  # [networks, texts, labels]

    def activate(self, maxima: Tensor) -> Tensor:
        """Leaky ReLU keeps order, so it and the bias can wait until after the maximum."""
        return nn.functional.leaky_relu(maxima + self.bias, self.settings.slope)

    def _pool(self, batch: Batch) -> Tensor:
        sizes = self.settings.kernel_sizes
        if self._table is not None:
            return window_max(self._table, batch.distinct.int()[batch.tokens], batch.offsets, sizes)
        vectors = self.vectors[0](batch.distinct)  # [networks, distinct, dim]
        if self.training and self.settings.vector_dropout:
            vectors = _drop(vectors, self.settings.vector_dropout)
        return convolve_and_pool(vectors, self.taps, batch.tokens, batch.offsets, sizes)

    @torch.no_grad()
    def freeze(self) -> None:
        """Project the whole vocabulary once."""
        vectors = self.get_parameter("vectors.0.weight").view(
            self.shape.population, -1, self.shape.dim
        )
        size = 4 * vectors.shape[:2].numel() * self.taps.shape[1]
        if not (vectors.is_cpu and size <= TABLE_BYTES):
            self._table = None  # a GPU projects a batch's tokens in no time
        elif self._table is None:
            self._table = vectors @ self.taps.mT

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_table": None}


def _drop(values: Tensor, share: Tensor | float) -> Tensor:
    """Dropout that takes a share per network. It draws a byte a value, since draws are slow."""
    draws = values.new_empty(values.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
    chances = draws.view(torch.uint8)[: values.numel()].view(values.shape).float()
    return values * chances.ge_(256 * share - 0.5).div_(1 - share)


def _uniform(*shape: int, fan_in: float) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-(fan_in**-0.5), fan_in**-0.5))
