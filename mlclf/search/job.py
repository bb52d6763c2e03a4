"""What a search is asked to do, and the clock that it runs against."""

import math
import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic

from mlclf.classifier import TextClassifier
from mlclf.fitting import configuration, teaching
from mlclf.fitting.monitor import Monitor
from mlclf.fitting.stages import Settings
from mlclf.fitting.task import Task
from mlclf.fitting.validation import Validation
from mlclf.inference.model import Model
from mlclf.search.limits import Limits, parse_size
from mlclf.settings import setting

DEFAULT_SECONDS = 300

_NumberOrName = Annotated[float | str, pydantic.Field(union_mode="left_to_right")]


@dataclass(frozen=True)
class SwarmSettings:
    """An absent one is chosen by the recipe."""

    particles: Annotated[int | None, setting("size of the swarm", 1, 1000)] = None
    iterations: Annotated[int | None, setting("most moves of the swarm", 1, 1_000_000)] = None
    inertia: Annotated[_NumberOrName | None, setting("a number, or a schedule's name")] = None
    c1: Annotated[_NumberOrName | None, setting("pull toward a particle's own best")] = None
    c2: Annotated[_NumberOrName | None, setting("pull toward its neighbours' best")] = None
    topology: Annotated[str | None, setting("star, ring, von-neumann, random or elite")] = None
    engine: Annotated[Literal["numpy", "pyswarms"] | None, setting("what moves the swarm")] = None
    top_particles: Annotated[int | None, setting("best particles trained in full", 1, 256)] = None

    def keywords(self) -> dict[str, Any]:
        """The given keywords of `optimizers.Swarm`."""
        return {k: v for k, v in vars(self).items() if v is not None and k != "top_particles"}


@dataclass(frozen=True)
class Options:
    """How to search. With neither `seconds` nor `trials`, the default recipe takes five minutes."""

    recipe: str = "default"
    seconds: float | None = None
    trials: int | None = None
    optimizer: str = "swarm"
    space: Path | None = None
    jobs: int = 1
    cluster: str | None = None
    fresh: bool = False
    max_size: int | str | None = None  # bytes, or such as "1MB"
    min_speed: float | None = None  # texts a second
    front: bool = False

    @property
    def limits(self) -> Limits:
        return Limits(None if self.max_size is None else parse_size(self.max_size), self.min_speed)

    @property
    def constrained(self) -> bool:
        return self.front or self.limits != Limits()


class Deadline(Monitor):
    """Stops training at a moment of the wall clock, which all workers share."""

    def __init__(self, moment: float) -> None:
        self.moment = moment
        self.stopped = False

    @property
    def left(self) -> float:
        return self.moment - time.time()

    def share(self, share: float) -> "Deadline":
        """The deadline after a share of the time that is left."""
        return Deadline(time.time() + share * self.left)

    def seconds(self) -> float | None:
        """The time left, as `optimizers` takes it."""
        return None if math.isinf(self.moment) else max(self.left, 1e-3)

    def after_step(self, done: float) -> bool:
        self.stopped |= done < 1 and self.left <= 0
        return self.stopped


@dataclass
class Job:
    model: str
    given: dict[str, Any]  # checked; never searched
    swarm: SwarmSettings
    options: Options
    validation: Validation
    deadline: Deadline
    notes: list[str] = field(default_factory=list)  # what had to be cut
    interrupted: bool = False

    @property
    def task(self) -> Task:
        return self.validation.task

    @property
    def first_fold(self) -> Task:
        return self.validation.folds[0].task

    @cached_property
    def refits(self) -> bool:
        return self.settings().general.refit and self.validation.split_off

    @property
    def pinned(self) -> dict[str, Any]:
        """The given settings that make it this search and no other."""
        return {key: value for key, value in self.given.items() if key not in ("device", "seed")}

    @property
    def seed(self) -> int:
        return self.task.seed

    def classifier(self, model: Model) -> TextClassifier:
        return TextClassifier(self.model, **self.given).adopt(model)

    def interrupt(self) -> None:
        if not self.interrupted:
            self.notes.append("It was interrupted, and kept the best so far.")
        self.interrupted = True

    def settings(self, params: dict[str, Any] | None = None) -> Settings:
        """All the settings, with those of a trial."""
        task, given = self.task, self.given | (params or {})
        settings = configuration.resolve(self.model, given, (task.labelled or task).profile)
        return teaching.for_students(settings, task.profile) if task.labelled else settings
