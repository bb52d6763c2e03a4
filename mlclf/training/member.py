"""A network as a member of a model: its vocabularies, its training and its stored form."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self, cast

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from mlclf import models
from mlclf.errors import InputError
from mlclf.member import Arrays, Member, Monitor, Settings
from mlclf.networks.base import Network, Shape, TokenVectors
from mlclf.settings import pick
from mlclf.task import Part, SelectionSettings, Task
from mlclf.text.corpus import Corpus
from mlclf.text.vectors import VectorSettings
from mlclf.text.vocabulary import Vocabulary
from mlclf.threads import set_threads
from mlclf.training import trainer
from mlclf.training.batches import Feed, TokenFeed
from mlclf.training.trainer import Examples, Outcome, TrainingSettings
from mlclf.training.variants import best_variants
from optimizers import Choice, Real

MOST_WEIGHTS = 400_000_000  # training keeps five floats for each


class NetworkMember(Member):
    """Its logits are the mean over its network's population."""

    stages = (SelectionSettings, VectorSettings, TrainingSettings)
    space: ClassVar = {
        "rate": Real(1e-3, 1e-2, log=True),
        "vector_rate": Real(4e-3, 1e-1, log=True),
        "token_dropout": Real(0, 0.3),
        "tokens": Choice(["words", "chars"]),
        "keep_features": Choice([0.3]),
    }

    def __init__(
        self, settings: Settings, vocabularies: list[Vocabulary], network: Network
    ) -> None:
        super().__init__(settings, vocabularies)
        self.network = network

    @classmethod
    def fit(cls, task: Task, settings: Settings, monitor: Monitor) -> Self:
        if settings.get("variants", 1) > 1:
            return cast(Self, best_variants(cls, task, settings, monitor))
        member = cls.untrained(task, settings)
        outcome = member.train(task, monitor)
        if task.validation is not None:
            # A refit has no validation texts to stop it, so it takes the length that did best.
            member.settings["epochs"] = int(outcome.epochs.max())
        return member

    @classmethod
    def untrained(cls, task: Task, settings: Settings) -> Self:
        """A population of `ensemble` networks at their starting weights."""
        selection, vectors = pick(SelectionSettings, settings), pick(VectorSettings, settings)
        views = models.find(settings["model"]).network.views(settings["tokens"])
        vocabularies = [task.vocabulary(view, selection) for view in views]
        with seeded(settings["seed"]), torch.no_grad():
            network = _build(settings, vocabularies, len(task.classes))
            network.head.bias[:] = torch.from_numpy(prior_logits(task))
            network.read_names(vocabularies[0].encode(task.names))
            if vectors.vectors != "random":
                for table, vocabulary in zip(network.vectors, vocabularies, strict=True):
                    first = torch.from_numpy(task.vectors(vocabulary, vectors))
                    cast(TokenVectors, table).start_from(first)
        return cls(settings, vocabularies, network.to(find_device(settings["device"])))

    def train(self, task: Task, monitor: Monitor, rate_scales: np.ndarray | None = None) -> Outcome:
        set_threads()
        seed, training = self.settings["seed"], pick(TrainingSettings, self.settings)
        examples = self.examples(task.train)
        validation = task.validation and self.examples(task.validation)
        with seeded(seed):
            return trainer.train(
                self.network,
                examples,
                validation,
                task.exclusive,
                training,
                seed,
                monitor,
                rate_scales,
            )

    def only(self, networks: list[int]) -> Self:
        """A member with just these networks of the population."""
        size = self.settings["ensemble"]
        arrays = {
            name: array.reshape(size, -1)[networks].reshape(-1, *array.shape[1:])
            for name, array in self.arrays().items()
        }
        member = self.restore(
            self.settings | {"ensemble": len(networks)}, self.vocabularies, arrays
        )
        member.network.to(trainer.device_of(self.network))
        return member

    def feed(self, corpus: Corpus) -> Feed:
        views = [vocabulary.encode(corpus) for vocabulary in self.vocabularies]
        marks = self.network.marks(corpus, self.vocabularies[0].view)
        return TokenFeed(views, self.settings["seed"], marks)

    def examples(self, part: Part) -> Examples:
        return Examples(self.feed(part.corpus), part.truth)

    def logits(self, corpus: Corpus) -> np.ndarray:
        logits = trainer.score(self.network, self.feed(corpus))
        return logits[0] if len(logits) == 1 else logits.mean(axis=0)

    def freeze(self, device: str) -> None:
        set_threads()
        self.network.to(find_device(device)).freeze()

    def arrays(self) -> Arrays:
        return {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}

    @classmethod
    def restore(cls, settings: Settings, vocabularies: list[Vocabulary], arrays: Arrays) -> Self:
        with seeded(0):
            network = _build(settings, vocabularies, arrays["head.bias"].shape[-1])
        network.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
        return cls(settings, vocabularies, network.eval())


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch for a block, and leave the caller's generators as they were."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def find_device(name: str) -> torch.device:
    """`auto` is a GPU where there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Cannot use the device {name!r}: {reason}") from None


class _Unfilled(TorchFunctionMode):
    """Skips in-place fills. On meta tensors they import torch's compiler, which takes seconds."""

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function.__name__ in ("normal_", "uniform_"):
            return args[0] if args else kwargs["tensor"]
        return function(*args, **kwargs)


def _build(settings: Settings, vocabularies: list[Vocabulary], labels: int) -> Network:
    architecture = models.find(settings["model"]).network
    sizes = tuple(len(vocabulary) + 1 for vocabulary in vocabularies)
    shape = Shape(sizes, settings["dim"], labels, settings["ensemble"])
    own: Any = pick(architecture.Settings, settings)
    with torch.device("meta"), _Unfilled():  # sizes only, no memory
        weights = sum(weight.numel() for weight in architecture(own, shape).parameters())
    if weights > MOST_WEIGHTS:
        raise InputError(
            f"These settings need {weights:,} weights, and the limit is {MOST_WEIGHTS:,}. "
            "Lower dim, filters, ensemble or keep_features."
        )
    return architecture(own, shape)


def prior_logits(task: Task) -> np.ndarray:
    share = (task.train.truth.sum(axis=0) + 0.5) / (len(task.train.corpus) + 1)
    return np.log(share if task.exclusive else share / (1 - share))
