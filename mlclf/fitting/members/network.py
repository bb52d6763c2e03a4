"""A network as a member: its vocabularies, its starting weights and its training."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, cast

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from mlclf import catalog
from mlclf.catalog import Entry
from mlclf.data.profile import Profile
from mlclf.errors import InputError
from mlclf.fitting import trainer
from mlclf.fitting.members.spec import Fitted, MemberSpec
from mlclf.fitting.monitor import Monitor
from mlclf.fitting.stages import Settings, Tokens, TrainingSettings
from mlclf.fitting.task import Part, Task
from mlclf.fitting.trainer import LabelledFeed, Outcome
from mlclf.inference.quantization import Precision
from mlclf.inference.scorers.base import Scorer
from mlclf.networks.base import Network, Shape, TokenVectors
from mlclf.networks.devices import CPU, find_device, seeded
from mlclf.networks.feeds import Feed, token_feed
from mlclf.networks.scorer import NetworkScorer
from mlclf.networks.text_cnnm import TextCNNM
from mlclf.selection.terms import SelectionSettings
from mlclf.text.corpus import Corpus
from mlclf.text.vectors import VectorSettings, extend_vocabulary
from mlclf.text.vocabulary import Vocabulary
from mlclf.threads import set_threads
from optimizers import Choice, Real

MOST_WEIGHTS = 400_000_000  # training keeps five floats for each
_MOST_MEMBERS = 1009  # so that the members of one seed share no seed with those of the next


@dataclass(frozen=True)
class NetworkSpec(MemberSpec):
    stages: ClassVar[tuple[type, ...]] = (SelectionSettings, VectorSettings, TrainingSettings)

    model: str
    architecture: Any  # that model's own settings
    tokens: Tokens
    population: int
    precision: Precision
    device: str
    selection: SelectionSettings
    vectors: VectorSettings
    training: TrainingSettings

    @staticmethod
    def defaults(entry: Entry, profile: Profile) -> dict[str, Any]:
        own = entry.network.defaults(profile)
        return {"label_aware": True, "refit": False, **own, **entry.switches}

    @staticmethod
    def space(entry: Entry) -> dict[str, Any]:
        return {
            "rate": Real(1e-3, 1e-2, log=True),
            "vector_rate": Real(4e-3, 1e-1, log=True),
            "token_dropout": Real(0, 0.3),
            "tokens": Choice(["words", "chars"]),
            **entry.network.space,
        }

    @classmethod
    def specs(cls, settings: Settings) -> list[Self]:
        """For each kind of token, one population, or as many single networks."""
        network, general = catalog.find(settings.model).network, settings.general
        kinds: list[Tokens] = ["words", "chars"] if general.tokens == "both" else [general.tokens]
        # A network that reads the same views for either kind of token is trained once.
        kinds = list({network.views(kind): kind for kind in kinds}.values())
        count = settings.ensemble.ensemble
        sizes = [count] if network.stacks and count else [1] * count
        return [
            cls(
                seed=(general.seed * _MOST_MEMBERS + index) % 2**32,
                model=settings.model,
                architecture=settings.own,
                tokens=kind,
                population=size,
                precision=general.precision,
                device=general.device,
                selection=settings.selection,
                vectors=settings.vectors,
                training=settings.training,
            )
            for index, (kind, size) in enumerate((kind, size) for kind in kinds for size in sizes)
        ]

    @property
    def shares_cores(self) -> bool:
        compiled = issubclass(catalog.find(self.model).network, TextCNNM)
        # Word2vec's vectors are those of the first fold that asks, so the order matters.
        return compiled and self.vectors.vectors != "word2vec" and find_device(self.device) == CPU

    def fit(self, task: Task, monitor: Monitor) -> Fitted:
        if getattr(self.architecture, "variants", 1) > 1 and task.stopping is not None:
            return self._fit_variants(task, monitor)
        population = self.untrained(task)
        epochs = int(population.train(task, monitor).epochs.max())
        # A refit has no held-out texts to stop it, so it takes the length that did best.
        again = replace(self, training=replace(self.training, epochs=epochs))
        return Fitted(population.scorer(), again)

    def untrained(self, task: Task) -> "Population":
        """Its networks at their starting weights."""
        views = catalog.find(self.model).network.views(self.tokens)
        vocabularies = [
            extend_vocabulary(
                task.train.corpus, task.vocabulary(view, self.selection), self.vectors
            )
            for view in views
        ]
        with seeded(self.seed), torch.no_grad():
            network = self.build(vocabularies, len(task.taxonomy.names))
            network.head.bias[:] = torch.from_numpy(task.prior_logits())
            network.read_names(vocabularies[0].encode(task.names))
            if self.vectors.vectors != "random":
                for table, vocabulary in zip(network.vectors, vocabularies, strict=True):
                    first = torch.from_numpy(task.vectors(vocabulary, self.vectors))
                    cast(TokenVectors, table).start_from(first)
        return Population(self, vocabularies, network.to(find_device(self.device)))

    def build(self, vocabularies: list[Vocabulary], labels: int) -> Network:
        architecture = catalog.find(self.model).network
        sizes = tuple(len(vocabulary) + 1 for vocabulary in vocabularies)
        shape = Shape(sizes, self.vectors.dim, labels, self.population)
        with torch.device("meta"), _Unfilled():  # sizes only, no memory
            weights = sum(w.numel() for w in architecture(self.architecture, shape).parameters())
        if weights > MOST_WEIGHTS:
            raise InputError(
                f"These settings need {weights:,} weights, and the limit is {MOST_WEIGHTS:,}. "
                "Lower dim, filters, ensemble or keep_features."
            )
        return architecture(self.architecture, shape)

    def _fit_variants(self, task: Task, monitor: Monitor) -> Fitted:
        """Keep the best of several rates and dropouts. The first has the settings as they are."""
        own, training = self.architecture, self.training
        count, random = max(own.variants, self.population), np.random.default_rng(self.seed)
        scales = np.append(1, 2 ** random.uniform(-1.5, 1.5, count - 1))
        dropouts = (own.dropout + np.append(0, random.uniform(-0.2, 0.2, count - 1))).clip(0, 0.95)
        population = replace(self, population=count).untrained(task)
        cast(TextCNNM, population.network).dropouts = dropouts
        outcome = population.train(task, monitor, scales)
        best = np.argsort(-outcome.scores, kind="stable")[: self.population]
        scale, epochs = float(scales[best[0]]), int(outcome.epochs[best].max())
        rates = {"rate": training.rate * scale, "vector_rate": training.vector_rate * scale}
        winner = replace(
            self,
            architecture=replace(own, dropout=float(dropouts[best[0]]), variants=1),
            training=replace(training, epochs=epochs, **rates),  # type: ignore[arg-type]
        )
        return Fitted(population.only(best.tolist()).scorer(), winner)


@dataclass
class Population:
    """The networks of a spec while they are in training."""

    spec: NetworkSpec
    vocabularies: list[Vocabulary]
    network: Network

    def train(self, task: Task, monitor: Monitor, rate_scales: np.ndarray | None = None) -> Outcome:
        set_threads()
        examples, stopping = (
            self.examples(task.train),
            task.stopping and self.examples(task.stopping),
        )
        settings, seed = self.spec.training, self.spec.seed
        with nullcontext() if self.spec.shares_cores else seeded(seed, self.network.device):
            return trainer.train(
                self.network,
                examples,
                stopping,
                task.exclusive,
                settings,
                seed,
                monitor,
                rate_scales,
            )

    def examples(self, part: Part) -> LabelledFeed:
        return LabelledFeed(self.feed(part.corpus), part.targets)

    def feed(self, corpus: Corpus) -> Feed:
        return token_feed(self.network, self.vocabularies, corpus, self.spec.seed)

    def only(self, networks: list[int]) -> "Population":
        spec, shape = replace(self.spec, population=len(networks)), self.network.shape
        with seeded(0):
            network = spec.build(self.vocabularies, shape.labels)
        network.load_state_dict(
            {
                name: weights.cpu().unflatten(0, (shape.population, -1))[networks].flatten(0, 1)
                for name, weights in self.network.state_dict().items()
            }
        )
        return Population(spec, self.vocabularies, network.eval().to(self.network.device))

    def scorer(self) -> Scorer:
        model, precision = self.spec.model, self.spec.precision
        compiled = self.network.compiled(self.vocabularies, precision)
        return compiled or NetworkScorer.of(model, self.network, self.vocabularies, precision)


class _Unfilled(TorchFunctionMode):
    """Skips in-place fills. On meta tensors they import torch's compiler, which takes seconds."""

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function.__name__ in ("normal_", "uniform_"):
            return args[0] if args else kwargs["tensor"]
        return function(*args, **kwargs)
