"""A member spec is a kind of member and its typed settings: all that it takes to train one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from mlclf.catalog import Entry
from mlclf.data.profile import Profile
from mlclf.fitting.monitor import Monitor
from mlclf.fitting.stages import Settings
from mlclf.fitting.task import Task
from mlclf.inference.scorers.base import Scorer
from mlclf.text.corpus import Corpus


class Fitted(NamedTuple):
    scorer: Scorer
    spec: "MemberSpec"  # what would train it again, with any choices that training made


@dataclass(frozen=True)
class MemberSpec(ABC):
    """Equal specs train equal members, so a spec is also a key to cache by."""

    stages: ClassVar[tuple[type, ...]] = ()  # of the settings that it reads

    seed: int

    @staticmethod
    def defaults(entry: Entry, profile: Profile) -> dict[str, Any]:
        """The settings, of any stage, that suit its model on such data."""
        return {}

    @staticmethod
    def space(entry: Entry) -> dict[str, Any]:
        """What a search may vary."""
        return {}

    @classmethod
    @abstractmethod
    def specs(cls, settings: Settings) -> list[Self]:
        """The members of this kind that the settings ask for."""

    @property
    def overhead(self) -> int:
        """Above 0 for a member that is kept only if it gains enough. The higher, the costlier."""
        return 0

    @property
    def shares_cores(self) -> bool:
        """Whether it may train side by side with others: in kernels, with no global generator."""
        return False

    @abstractmethod
    def fit(self, task: Task, monitor: Monitor) -> Fitted: ...

    def logits(self, scorer: Scorer, task: Task, corpus: Corpus) -> np.ndarray:
        """Those of a scorer that it trained, with the help of any work that the task has kept."""
        return scorer.logits(corpus)
