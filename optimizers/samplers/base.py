"""The contract that every sampler keeps."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from optimizers.result import Trial
from optimizers.spaces import Space


class Proposal(NamedTuple):
    point: np.ndarray
    codes: np.ndarray


@dataclass
class Sampler(ABC):
    """Chooses where to look next.

    A proposal depends only on the seed and the trials so far. A journal of trials is therefore
    all the state there is, and a resumed search goes on as an unbroken one would.
    """

    space: Space
    seed: int
    budget: int | None = None
    swarm: Mapping[str, Any] = field(default_factory=dict)  # keywords of `Swarm`

    @abstractmethod
    def propose(self, trials: Sequence[Trial]) -> np.ndarray:
        """The next point of the unit cube, given every trial by number, running ones too."""

    def rng(self, number: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, number])

    def propose_unseen(
        self, trials: Sequence[Trial], seen: Set[tuple[float, ...]]
    ) -> Proposal | None:
        """The proposal, or a near stand-in if its codes were seen; None if nothing is left."""
        if len(seen) < self.space.count:
            for points in self._alternatives(self.propose(trials), len(trials)):
                for point, codes in zip(points, self.space.decode(points), strict=True):
                    if tuple(codes) not in seen:
                        return Proposal(point, codes)
        return None

    def _alternatives(self, point: np.ndarray, number: int) -> Iterator[np.ndarray]:
        yield point[None]
        rng = self.rng(number).spawn(1)[0]
        for reach in (0.01, 0.03, 0.1, 0.2, 0.4, 0.8):
            yield (point + reach * rng.normal(size=(8, len(point)))).clip(0, 1)
        for _ in range(1000):
            yield rng.random((256, len(point)))


class RandomSampler(Sampler):
    def propose(self, trials: Sequence[Trial]) -> np.ndarray:
        return self.rng(len(trials)).random(self.space.columns)
