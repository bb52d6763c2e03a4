"""A member is one trained scorer. A model is a calibrated mix of members."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from mlclf.task import Profile, Task
from mlclf.text.corpus import Corpus
from mlclf.text.vocabulary import Vocabulary

Settings = Mapping[str, Any]
Arrays = dict[str, np.ndarray]


class Monitor:
    """Lets a caller watch training and end it early. This one never does."""

    struck = False  # whether it has ended a training

    def after_step(self, done: float) -> bool:
        """Given the share of the steps that is done, whether to stop now."""
        return False

    def after_epoch(self, done: float, score: float) -> bool:
        """The same, with the best validation score so far, from 0 to 1."""
        return False


class Member(ABC):
    """`settings` is all that it takes to train it again, with its model under "model"."""

    stages: ClassVar[tuple[type, ...]] = ()
    space: ClassVar[Mapping[str, Any]] = {}  # what a search may vary

    def __init__(self, settings: Settings, vocabularies: list[Vocabulary]) -> None:
        self.settings = dict(settings)
        self.vocabularies = vocabularies

    @staticmethod
    def defaults(profile: Profile) -> dict[str, Any]:
        """The settings, of any stage, that suit it on such data."""
        return {}

    @classmethod
    @abstractmethod
    def fit(cls, task: Task, settings: Settings, monitor: Monitor) -> Self: ...

    @abstractmethod
    def logits(self, corpus: Corpus) -> np.ndarray:
        """Float32 [texts, labels], higher for likelier labels, on any scale."""

    @abstractmethod
    def arrays(self) -> Arrays:
        """What it has learnt, apart from its vocabularies."""

    @classmethod
    @abstractmethod
    def restore(
        cls, settings: Settings, vocabularies: list[Vocabulary], arrays: Arrays
    ) -> Self: ...

    def freeze(self, device: str) -> None:  # noqa: B027 - most members need nothing
        """Get ready to predict many texts on a device."""

    def knows(self, corpus: Corpus) -> np.ndarray:
        """For each text, whether it has a known term that is more than punctuation."""
        known = np.zeros(len(corpus), bool)
        for vocabulary in self.vocabularies:
            if not known.all():
                known |= vocabulary.knows(corpus)
        return known
