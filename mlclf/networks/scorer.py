"""The scorer for a network that runs on torch."""

from dataclasses import asdict
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch

from mlclf import catalog
from mlclf.inference.quantization import Precision, rounded
from mlclf.inference.scorers.base import Arrays, Evidence, Scorer, Sentences, text_of_each_term
from mlclf.networks import feeds
from mlclf.networks.base import Network, Shape
from mlclf.networks.devices import find_device, seeded
from mlclf.settings import restore
from mlclf.text.corpus import Corpus
from mlclf.text.vocabulary import Vocabulary
from mlclf.threads import set_threads


class NetworkScorer(Scorer):
    """Its arrays are the network's `state_dict`."""

    kind = "network"
    shares_cores = False  # torch has threads of its own
    _device = "cpu"

    @classmethod
    def of(
        cls,
        model: str,
        network: Network,
        vocabularies: list[Vocabulary],
        precision: Precision,
        **extras: np.ndarray,
    ) -> Self:
        arrays: Arrays = network.weights()
        for name, _ in network.named_parameters():  # running statistics keep all their bits
            arrays[name] = rounded(arrays[name], precision)
        config = {"model": model, "settings": asdict(network.settings), "dim": network.shape.dim}
        scorer = cls(config, vocabularies, arrays | extras)
        scorer._device = str(network.device)
        return scorer

    @cached_property
    def network(self) -> Network:
        set_threads()
        architecture = catalog.find(self.config["model"]).network
        settings = restore(architecture.Settings, self.config["settings"])
        with seeded(0):  # so that building draws nothing from the caller's generator
            network = self._build(architecture, settings, self.arrays["head.bias"].shape[-1])
        network.load_state_dict(
            {name: torch.tensor(self.arrays[name]) for name in network.state_dict()}
        )
        return network.eval().to(find_device(self._device))

    def _build(self, architecture: Any, settings: Any, labels: int) -> Network:
        sizes = tuple(len(vocabulary) + 1 for vocabulary in self.vocabularies)
        return architecture(settings, Shape(sizes, self.config["dim"], labels))

    def use_device(self, device: str) -> None:
        self._device = device
        self.network.to(find_device(device))

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_device": "cpu"}  # the next machine may have no GPU

    def feed(self, corpus: Corpus) -> feeds.Feed:
        return feeds.token_feed(self.network, self.vocabularies, corpus)

    @property
    def work(self) -> int:
        return sum(own.size for name, own in self.arrays.items() if not name.startswith("vectors"))

    def logits(self, corpus: Corpus) -> np.ndarray:
        return feeds.score(self.network, self.feed(corpus))[0]

    @torch.no_grad()
    def evidence(self, corpus: Corpus, labels: np.ndarray) -> Evidence:
        """The label's lead, shared out by where the network looks.

        Attention has no scale of its own. The lead is over the label's logit in an empty text, or
        over this text's mean logit if that is lower, so that the likeliest label always has one.
        """
        view, feed = self.vocabularies[0].view, self.feed(corpus)
        offsets = corpus.terms(view).offsets
        shares = np.zeros(offsets[-1])
        for text in np.flatnonzero(np.diff(offsets)):
            focus = self.network.focus(*feed.arguments(np.array([text]), self.network.device))
            if focus is None:
                return super().evidence(corpus, labels)
            row = focus[labels[text] if len(focus) > 1 else 0]
            shares[offsets[text] : offsets[text + 1]] = row.cpu().numpy()
        logits, empty = self.logits(corpus), self.logits(corpus.like([""]))
        leads = logits - np.minimum(empty, logits.mean(axis=1, keepdims=True))
        leads = leads[np.arange(len(corpus)), labels]
        return Evidence("attention", {view: shares * leads[text_of_each_term(offsets)]})

    @torch.no_grad()
    def sentences(self, corpus: Corpus, text: int) -> Sentences | None:
        terms = corpus.terms(self.vocabularies[0].view)
        first, stop = terms.offsets[text : text + 2]
        if first == stop:
            return None
        feed = self.feed(corpus.like([corpus.texts[text]]))
        batch = feed.arguments(np.arange(1), self.network.device)[0]
        if (focus := self.network.sentence_focus(batch)) is None:
            return None
        bounds, weights = (part.cpu().numpy() for part in focus)
        bounds = bounds + first
        return Sentences(terms.starts[bounds[:-1]], terms.ends[bounds[1:] - 1], weights)
