"""fastText (Joulin et al. 2017): the mean vector of a text's tokens and hashed n-grams."""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from mlclf.data.profile import Profile
from mlclf.networks import common
from mlclf.networks.base import Batch, Shape


@dataclass(frozen=True)
class FastTextSettings:
    dropout: common.Dropout = 0.2
    batch_norm: common.BatchNorm = False


class FastText(common.PoolingNetwork):
    Settings = FastTextSettings
    space: ClassVar = {"dim": common.WIDTHS, "dropout": common.DROPOUTS}
    pads = False

    def __init__(self, settings: FastTextSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.add_head(shape.dim)

    @staticmethod
    def views(tokens: str) -> tuple[str, ...]:
        if tokens == "chars":
            return "chars", "char_pairs", "char_triples"
        return "words", "word_pairs"

    @staticmethod
    def defaults(profile: Profile) -> dict[str, Any]:
        own = common.plain_defaults(profile, dim=128, keep_features=200_000, token_dropout=0.3)
        if profile.chinese > 0.5:
            own["tokens"] = "chars"  # their pairs and triples stand in for words
        # A mean gives each vector only a small share of the gradient.
        return (
            own if profile.exclusive else own | {"rate": 3e-3, "vector_rate": 0.2, "dropout": 0.5}
        )

    def pool(self, *batches: Batch) -> tuple[Tensor, None]:
        sums = [
            functional.embedding_bag(
                batch.tokens.long(), table(batch.distinct)[0], batch.offsets[:-1], mode="sum"
            )
            for table, batch in zip(self.vectors, batches, strict=True)
        ]
        counts = torch.stack([batch.offsets.diff() for batch in batches]).sum(dim=0)
        return torch.stack(sums).sum(dim=0) / counts.clamp(min=1)[:, None], None
