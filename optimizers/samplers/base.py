"""The contract that every sampler keeps."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from optimizers.constraints import Constraints, violation
from optimizers.result import Trial
from optimizers.spaces import Space, key_of
from optimizers.swarms.swarm import Swarm

# So many infeasible points in a row end the hunt for a feasible one.
MAX_INFEASIBLE = 20_000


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
    objectives: int = 1
    constraints: Constraints | None = None  # those known beforehand

    @abstractmethod
    def propose(self, trials: Sequence[Trial]) -> np.ndarray:
        """The next point of the unit cube, given every trial by number, running ones too."""

    def rng(self, number: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, number])

    def known_constraints(self, points: np.ndarray) -> np.ndarray:
        """A row for each point, which is empty if no constraints are known."""
        if self.constraints is None:
            return np.empty((len(points), 0))
        return self.constraints([self.space.params(codes) for codes in self.space.decode(points)])

    def propose_unseen(self, trials: Sequence[Trial], seen: Set[bytes]) -> Proposal | None:
        """The proposal, or a stand-in if it was seen or is infeasible; None if nothing is left."""
        infeasible: set[bytes] = set()
        if len(seen) >= self.space.count:
            return None
        for points in self._alternatives(self.propose(trials), len(trials)):
            for point, codes in zip(points, self.space.decode(points), strict=True):
                if (key := key_of(codes)) in seen or key in infeasible:
                    continue
                if not violation(self.known_constraints(point[None]))[0]:
                    return Proposal(point, codes)
                infeasible.add(key)
            if len(seen) + len(infeasible) >= self.space.count or len(infeasible) > MAX_INFEASIBLE:
                break
        return None

    def _alternatives(self, point: np.ndarray, number: int) -> Iterator[np.ndarray]:
        """The point, then others ever farther from it."""
        yield point[None]
        rng = self.rng(number).spawn(1)[0]
        for radius in (0.01, 0.03, 0.1, 0.2, 0.4, 0.8):
            yield (point + radius * rng.normal(size=(8, len(point)))).clip(0, 1)
        yield rng.random((256, len(point)))
        if self.constraints:
            # A swarm finds a feasible region that is too small to hit by chance.
            swarm = Swarm(self.space.cube, iterations=300, seed=rng)
            while not swarm.stopped and swarm.evaluations < MAX_INFEASIBLE / 2:
                table = self.known_constraints(points := swarm.ask())
                yield points[violation(table) == 0]
                swarm.tell(np.zeros(len(points)), table)
        for _ in range(1000):
            yield rng.random((256, len(point)))


class RandomSampler(Sampler):
    def propose(self, trials: Sequence[Trial]) -> np.ndarray:
        return self.rng(len(trials)).random(self.space.columns)
