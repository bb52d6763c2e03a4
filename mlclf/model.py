"""A trained model: everything between raw texts and their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mlclf.evaluation.calibration import Calibration
from mlclf.evaluation.decisions import Rule
from mlclf.member import Member
from mlclf.settings import pick
from mlclf.targets import Form, label_lists
from mlclf.text.corpus import Corpus, TextSettings

_CHUNK_TEXTS, _CHUNK_CHARACTERS, _CHUNK_SCORES = 4096, 500_000, 2_000_000


@dataclass
class Answers:
    """What a model says of some texts."""

    classes: Sequence[Any]
    scores: np.ndarray  # [texts, labels] calibrated probabilities
    chosen: np.ndarray  # [texts, labels]
    unknown: np.ndarray  # [texts] true where the model knows no token
    review: np.ndarray | None  # [texts] true where a person should look; None without such a rule
    cut: int  # texts longer than max_tokens

    @cached_property
    def labels(self) -> list[list[Any]]:
        """Each text's labels, likeliest first."""
        return label_lists(self.chosen, self.scores, self.classes)


@dataclass
class Model:
    settings: dict[str, Any]  # all of them, with the model's name under "model"
    classes: list[Any]
    form: Form
    label_counts: tuple[int, int]  # the fewest and the most labels of a training text
    members: list[Member]
    calibration: Calibration
    rule: Rule
    merit: float  # the metric on validation texts, turned so that higher is better

    def freeze(self, device: str) -> None:
        """Get ready to predict many texts on a device."""
        for member in self.members:
            member.freeze(device)

    def read(self, texts: Sequence[str], trace: bool = False) -> Corpus:
        return Corpus(texts, pick(TextSettings, self.settings), trace)

    def stream(self, texts: Sequence[str]) -> Iterator[Answers]:
        """Answers for one chunk of the texts after another, in bounded memory."""
        ends = np.fromiter(map(len, texts), np.int64, len(texts)).cumsum()
        most, start = min(_CHUNK_TEXTS, 1 + _CHUNK_SCORES // len(self.classes)), 0
        while start < len(texts):
            fitting = int(np.searchsorted(ends, ends[start] + _CHUNK_CHARACTERS, side="right"))
            stop = min(start + most, fitting)
            yield self._answer(self.read(texts[start:stop]))
            start = stop

    def answer(self, texts: Sequence[str]) -> Answers:
        chunks = list(self.stream(texts)) or [self._answer(self.read([]))]
        if len(chunks) == 1:
            return chunks[0]

        def joined(field: str) -> np.ndarray:
            return np.concatenate([getattr(chunk, field) for chunk in chunks])

        review = None if self.rule.review_below is None else joined("review")
        cut = sum(chunk.cut for chunk in chunks)
        return Answers(
            self.classes, joined("scores"), joined("chosen"), joined("unknown"), review, cut
        )

    def _answer(self, corpus: Corpus) -> Answers:
        scores = self.calibration.probabilities([member.logits(corpus) for member in self.members])
        chosen = self.rule.choose(scores)
        unknown = np.ones(len(corpus), bool)
        for member in self.members:
            if unknown.any():
                unknown &= ~member.knows(corpus)
        review = self.rule.to_review(scores, chosen)
        if review is not None:
            review |= unknown
        return Answers(self.classes, scores, chosen, unknown, review, corpus.count_cut())
