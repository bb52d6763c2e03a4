"""The member for a pretrained encoder, which has its own tokens and may be run only once."""

import logging
import tempfile
from collections.abc import Sequence
from itertools import chain
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np
import torch

from mlclf.member import Arrays, Settings
from mlclf.networks.base import Shape
from mlclf.networks.encoder import Encoder, EncoderSettings
from mlclf.progress import progress
from mlclf.settings import pick
from mlclf.task import Part, SelectionSettings, Task
from mlclf.text.corpus import Corpus
from mlclf.text.vocabulary import Packed, Vocabulary
from mlclf.training import batches, pretrained
from mlclf.training.batches import Feed, TokenFeed
from mlclf.training.member import NetworkMember, find_device, prior_logits, seeded
from mlclf.training.trainer import Examples, TrainingSettings, device_of
from optimizers import Real

log = logging.getLogger(__name__)

_TEXTS_AT_ONCE, _TOKENS_AT_ONCE = 2_000, 2_048
# What frozen encoders made of training and validation texts, shared by the trials of a search.
_ENCODED: WeakKeyDictionary[Corpus, dict[Any, tuple[Packed, np.ndarray]]] = WeakKeyDictionary()


class EncodedFeed(TokenFeed):
    """Texts with a frozen encoder's outputs, [tokens, dim]. A hidden token's outputs are zeros."""

    def __init__(self, ids: Packed, outputs: np.ndarray, seed: int) -> None:
        super().__init__([ids], seed)
        self.outputs = outputs

    def arguments(self, texts: np.ndarray, device: torch.device, hidden: float = 0.0) -> list[Any]:
        (batch,) = super().arguments(texts, device, hidden)
        outputs = torch.from_numpy(self.outputs[_places(self.views[0].offsets, texts)]).to(device)
        return [batch, outputs.float() * batch.distinct.bool()[batch.tokens, None]]


class EncoderMember(NetworkMember):
    stages = (SelectionSettings, TrainingSettings)  # type: ignore[assignment]
    space: ClassVar = {"rate": Real(3e-4, 5e-3, log=True), "token_dropout": Real(0, 0.3)}
    network: Encoder

    def __init__(self, settings: Settings, labels: int, encoder: Any, tokenizer: Any) -> None:
        shape = Shape((), encoder.config.hidden_size, labels)
        super().__init__(settings, [], Encoder(pick(EncoderSettings, settings), shape, encoder))
        self.tokenizer = tokenizer
        self._key = settings["encoder"], settings["max_tokens"], settings["fine_tune"]

    @classmethod
    def untrained(cls, task: Task, settings: Settings) -> Self:
        with seeded(settings["seed"]):
            parts = pretrained.fetch(settings["encoder"], settings["max_tokens"])
            member = cls(settings, len(task.classes), *parts)
        member.network.head.bias.data[:] = torch.from_numpy(prior_logits(task))
        member.network.to(find_device(settings["device"])).eval()
        return member

    def tokenize(self, texts: Sequence[str]) -> Packed:
        """The tokenizer's ids plus 1, since 0 stands for a hidden token."""
        rows, cut = [], 0
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            chunk = texts[first : first + _TEXTS_AT_ONCE]
            valid = [text.encode(errors="ignore").decode() for text in chunk]  # no lone surrogate
            for encoding in self.tokenizer.encode_batch_fast(valid):
                rows.append(encoding.ids)
                cut += bool(encoding.overflowing)
        if cut:
            limit = self.tokenizer.truncation["max_length"]
            log.info(f"{cut:,} texts were cut at {limit} of the encoder's tokens.")
        return Packed(np.fromiter(chain(*rows), np.int32) + 1, np.cumsum([0, *map(len, rows)]))

    def feed(self, corpus: Corpus) -> Feed:
        if known := _ENCODED.get(corpus, {}).get(self._key):
            return EncodedFeed(*known, self.settings["seed"])
        return TokenFeed([self.tokenize(corpus.texts)], self.settings["seed"])

    def examples(self, part: Part) -> Examples:
        known = _ENCODED.setdefault(part.corpus, {})
        if not self.settings["fine_tune"] and self._key not in known:
            ids = self.tokenize(part.corpus.texts)
            known[self._key] = ids, self._encode(ids)
        return super().examples(part)

    def knows(self, corpus: Corpus) -> np.ndarray:
        return np.array([any(map(str.isalnum, text)) for text in corpus.texts], bool)

    def arrays(self) -> Arrays:
        return super().arrays() | pretrained.describe(self.network.vectors[0], self.tokenizer)

    @classmethod
    def restore(cls, settings: Settings, vocabularies: list[Vocabulary], arrays: Arrays) -> Self:
        with seeded(0):
            member = cls(settings, len(arrays["head.bias"]), *pretrained.rebuild(arrays))
        weights = {name: torch.from_numpy(arrays[name]) for name in member.network.state_dict()}
        member.network.eval().load_state_dict(weights)
        return member

    @torch.inference_mode()
    def _encode(self, ids: Packed) -> np.ndarray:
        """The outputs in half precision, in a nameless file, since they can outgrow memory."""
        with tempfile.TemporaryFile() as file:
            outputs = np.memmap(file, np.float16, shape=(len(ids.ids) + 1, self.network.shape.dim))
        feed, device = TokenFeed([ids]), device_of(self.network)
        groups = batches.by_tokens(feed.lengths, _TOKENS_AT_ONCE)
        with progress("Encoding", len(groups)) as advance:
            for texts in groups:
                encoded = self.network.encode(*feed.arguments(texts, device))
                outputs[_places(ids.offsets, texts)] = encoded.half().cpu().numpy()
                advance()
        return outputs


def _places(offsets: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """Where these texts' tokens lie among all the tokens."""
    return np.concatenate([np.arange(offsets[text], offsets[text + 1]) for text in texts])
