"""A pretrained encoder under a BiLSTM and attention. Either of those two can be switched off."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import torch
from torch import Tensor, nn

from mlclf.data.profile import Profile
from mlclf.networks import common
from mlclf.networks.base import Batch, Shape
from mlclf.networks.layers import Attention, Recurrent, pad
from mlclf.settings import NameOrPath, setting

_CHINESE, _ENGLISH = "google-bert/bert-base-chinese", "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class EncoderSettings:
    encoder: Annotated[NameOrPath, setting("a Hugging Face name, or a folder")] = _CHINESE
    fine_tune: Annotated[
        bool, setting("train the encoder too, at vector_rate; or else run it once and keep that")
    ] = False
    bilstm: Annotated[bool, setting("read the encoder's outputs with a BiLSTM")] = True
    attention: Annotated[bool, setting("pool by attention, or else take the last state")] = True
    hidden: common.Hidden = 64
    attention_width: common.AttentionWidth = 64
    dropout: common.Dropout = 0.3


class EncoderBiLSTM(common.PoolingNetwork):
    """Its token vectors are the outputs of a transformers model."""

    Settings = EncoderSettings
    space: ClassVar = {"hidden": common.WIDTHS, "dropout": common.DROPOUTS}

    def __init__(self, settings: EncoderSettings, shape: Shape, encoder: nn.Module) -> None:
        super().__init__(settings, shape)
        self.vectors.append(encoder.requires_grad_(settings.fine_tune))
        width = shape.dim
        if settings.bilstm:
            self.recurrent = Recurrent(width, settings.hidden)
            width = self.recurrent.outputs
        if settings.attention:
            self.attention = Attention(width, settings.attention_width)
        elif settings.bilstm:
            self.recurrent.open_forget_gates()
        self.head = nn.Linear(width, shape.labels)

    @staticmethod
    def views(tokens: str) -> tuple[str, ...]:
        return ()  # the encoder has its own tokenizer

    @staticmethod
    def defaults(profile: Profile) -> dict[str, Any]:
        plain = common.plain_defaults(profile)
        return {
            "encoder": _CHINESE if profile.chinese > 0.5 else _ENGLISH,
            "epochs": min(plain["epochs"], 10),
            "batch_size": 32,
            "rate": 2e-3,
            "vector_rate": 5e-5,
            "token_dropout": 0.1,
        }

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.vectors.train(mode and self.settings.fine_tune)  # a frozen encoder drops nothing
        return self

    def encode(self, batch: Batch) -> Tensor:
        """The encoder's outputs for texts end to end, [tokens, dim]. Its ids are ours less 1."""
        ids, mask = pad(batch.distinct[:, None], batch.offsets, batch.tokens)
        visible = torch.cat([torch.ones_like(mask[:, :1]), mask[:, 1:]], dim=1)  # never nothing
        outputs = self.vectors[0](input_ids=(ids[..., 0] - 1).clamp(min=0), attention_mask=visible)
        return outputs.last_hidden_state[mask]

    def pool(self, batch: Batch, encoded: Tensor | None = None) -> tuple[Tensor, Tensor | None]:
        states, mask = pad(self.encode(batch) if encoded is None else encoded, batch.offsets)
        if self.settings.bilstm:
            states = self.recurrent(states, mask)
        if self.settings.attention:
            return self.attention(states, mask)
        return self.recurrent.last(states, mask) if self.settings.bilstm else states[:, 0], None
