"""The scorer for a network that holds a whole transformers model, and has its own tokens."""

from functools import cached_property
from typing import Any

import numpy as np

from mlclf.inference.scorers.base import Scorer
from mlclf.networks import feeds, hugging_face
from mlclf.networks.base import Network, Shape
from mlclf.networks.scorer import NetworkScorer
from mlclf.text.corpus import Corpus


class TransformerScorer(NetworkScorer):
    kind = "transformer"
    evidence = Scorer.evidence  # its tokens are not the corpus's terms
    sentences = Scorer.sentences

    def _build(self, architecture: Any, settings: Any, labels: int) -> Network:
        encoder = hugging_face.rebuild_encoder(self.arrays)
        return architecture(settings, Shape((), encoder.config.hidden_size, labels), encoder)

    @cached_property
    def tokenizer(self) -> Any:
        return hugging_face.rebuild_tokenizer(self.arrays)

    def feed(self, corpus: Corpus) -> feeds.Feed:
        return feeds.TokenFeed(
            [hugging_face.tokenize(self.tokenizer, corpus, self.config["hide_personal"])]
        )

    def knows(self, corpus: Corpus) -> np.ndarray:
        return np.array([any(map(str.isalnum, text)) for text in corpus.texts], bool)
