"""A network on top of a whole transformers model. If that is frozen, it reads each text once."""

import tempfile
from dataclasses import dataclass
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np
import torch

from mlclf.catalog import Entry
from mlclf.fitting.members.network import NetworkSpec, Population
from mlclf.fitting.stages import TrainingSettings
from mlclf.fitting.task import Task
from mlclf.inference.scorers.base import Scorer
from mlclf.networks import feeds, hugging_face
from mlclf.networks.base import Shape
from mlclf.networks.devices import find_device, seeded
from mlclf.networks.encoder_bilstm import EncoderBiLSTM
from mlclf.networks.feeds import Feed, TokenFeed
from mlclf.networks.transformer_scorer import TransformerScorer
from mlclf.progress import progress
from mlclf.selection.terms import SelectionSettings
from mlclf.text.corpus import Corpus
from mlclf.text.vocabulary import Packed
from optimizers import Real

_TOKENS_AT_ONCE = 2_048
# What frozen encoders made of a corpus, by their names. The trials of a search share it.
_ENCODED: WeakKeyDictionary[Corpus, dict[str, tuple[Packed, np.ndarray]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class TransformerSpec(NetworkSpec):
    stages: ClassVar[tuple[type, ...]] = (SelectionSettings, TrainingSettings)

    @staticmethod
    def space(entry: Entry) -> dict[str, Any]:
        own = {"rate": Real(3e-4, 5e-3, log=True), "token_dropout": Real(0, 0.3)}
        return own | entry.network.space

    def untrained(self, task: Task) -> Population:
        text = task.train.corpus.settings
        with seeded(self.seed):
            encoder, tokenizer = hugging_face.fetch(self.architecture.encoder, text.max_tokens)
            shape = Shape((), encoder.config.hidden_size, len(task.taxonomy.names))
            network = EncoderBiLSTM(self.architecture, shape, encoder)
        network.head.bias.data[:] = torch.from_numpy(task.prior_logits())
        network.to(find_device(self.device)).eval()
        return _OnTransformer(self, [], network, tokenizer, text.hide_personal)


@dataclass
class _OnTransformer(Population):
    network: EncoderBiLSTM
    tokenizer: Any
    hide_personal: bool

    def feed(self, corpus: Corpus) -> Feed:
        own, known = self.spec.architecture, _ENCODED.setdefault(corpus, {})
        if own.fine_tune or own.encoder not in known:
            ids = hugging_face.tokenize(self.tokenizer, corpus, self.hide_personal)
            if own.fine_tune:
                return TokenFeed([ids], self.spec.seed)
            known[own.encoder] = ids, self._encode(ids)
        return EncodedFeed(*known[own.encoder], self.spec.seed)

    def scorer(self) -> Scorer:
        parts = hugging_face.describe(self.network.vectors[0], self.tokenizer)
        scorer = TransformerScorer.of(
            self.spec.model, self.network, [], self.spec.precision, **parts
        )
        scorer.config["hide_personal"] = self.hide_personal
        return scorer

    @torch.inference_mode()
    def _encode(self, ids: Packed) -> np.ndarray:
        """The outputs in half precision, in a nameless file, since they can outgrow memory.

        They are written, and only then mapped: on a full disk, a write to a map kills the process.
        """
        feed, width = TokenFeed([ids]), self.network.shape.dim
        groups = feeds.by_tokens(feed.lengths, _TOKENS_AT_ONCE)
        with tempfile.TemporaryFile() as file, progress("Encoding", len(groups)) as advance:
            file.write(bytes(2 * width))  # no map can be empty
            for texts in groups:
                encoded = self.network.encode(*feed.arguments(texts, self.network.device))
                each = encoded.half().cpu().split(feed.lengths[texts].tolist())
                for text, outputs in zip(texts, each, strict=True):
                    file.seek(2 * width * ids.offsets[text])
                    file.write(outputs.numpy().tobytes())
                advance()
            file.flush()
            return np.memmap(file, np.float16, "r").reshape(-1, width)


class EncodedFeed(TokenFeed):
    """Texts with a frozen encoder's outputs, [tokens, dim]. A hidden token's outputs are zeros."""

    def __init__(self, ids: Packed, outputs: np.ndarray, seed: int) -> None:
        super().__init__([ids], seed)
        self.outputs = outputs

    def arguments(self, texts: np.ndarray, device: torch.device, hidden: float = 0.0) -> list[Any]:
        (batch,), offsets = super().arguments(texts, device, hidden), self.views[0].offsets
        rows = np.concatenate([self.outputs[offsets[text] : offsets[text + 1]] for text in texts])
        outputs = torch.from_numpy(rows).to(device)
        return [batch, outputs.float() * batch.distinct.bool()[batch.tokens, None]]
