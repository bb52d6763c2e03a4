"""scikit-multilearn's problem transformations, each over the SVM and tf-idf of `linear`.

scikit-multilearn poses the problems and trains. What it learnt is then kept as plain arrays, and
scored here in a way that agrees in sign with its own `predict`.
"""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from scipy import sparse
from skmultilearn.cluster import FixedLabelSpaceClusterer
from skmultilearn.ensemble import LabelSpacePartitioningClassifier
from skmultilearn.problem_transform import BinaryRelevance, ClassifierChain, LabelPowerset

from mlclf.baselines.linear import Linear, LinearSettings, fit_svms
from mlclf.baselines.tfidf import Tfidf
from mlclf.member import Arrays, Member, Monitor, Settings
from mlclf.settings import pick, setting
from mlclf.task import SelectionSettings, Task
from mlclf.text.corpus import Corpus
from mlclf.text.vocabulary import Vocabulary
from optimizers import Integer

_SPARSE = [False, True]  # scikit-multilearn's `require_dense`, for the terms and for the classes
_UNSEEN = -10.0  # the margin of a class that training never saw


@dataclass(frozen=True)
class RakelSettings:
    labelset_size: Annotated[int, setting("labels in each random set", 1, 10_000)] = 3


class Svm:
    """The classifier inside a transformation: an SVM for each class against the rest."""

    def __init__(self, settings: Settings, binary: bool) -> None:
        self.settings, self.seed = pick(LinearSettings, settings), settings["seed"]
        self.binary = binary

    def fit(self, x: Any, y: np.ndarray) -> Self:
        x, y = sparse.csr_array(x, dtype=np.float32), y.astype(int)
        truth = sparse.csr_array((np.ones(len(y), bool), (np.arange(len(y)), y)))
        if self.binary:
            truth = sparse.csr_array(y[:, None] > 0)
        hints = sparse.csr_array((truth.shape[1], x.shape[1]), dtype=np.float32)
        self.weights = fit_svms(x, truth, hints, self.settings, self.seed)  # [terms, classes]
        return self


class Transformation(Member):
    """Margins of all its SVMs at once, and the `extras` that turn them into labels' logits."""

    stages: ClassVar[tuple[type, ...]] = (SelectionSettings, LinearSettings)
    space: ClassVar = Linear.space

    def __init__(self, svms: Linear, extras: Arrays) -> None:
        super().__init__(svms.settings, svms.vocabularies)
        self.svms, self.extras = svms, extras

    @classmethod
    def fit(cls, task: Task, settings: Settings, monitor: Monitor) -> Self:
        tfidf = Tfidf.learn(task, settings)
        x = sparse.csr_matrix(tfidf.transform(task.train.corpus))
        blocks, extras = cls.learn(x, sparse.csr_matrix(task.train.truth, dtype=np.int8), settings)
        return cls(Linear(settings, tfidf, sparse.hstack(blocks, format="csr")), extras)

    @classmethod
    def learn(cls, x: Any, y: Any, settings: Settings) -> tuple[list[sparse.csr_array], Arrays]:
        """Each problem's weights [terms, classes], and the extras."""
        raise NotImplementedError

    def decide(self, margins: np.ndarray) -> np.ndarray:
        """[texts, all the classes] -> [texts, labels]."""
        return margins

    def logits(self, corpus: Corpus) -> np.ndarray:
        return self.decide(self.svms.logits(corpus))

    def arrays(self) -> Arrays:
        return self.svms.arrays() | {f"extra/{name}": own for name, own in self.extras.items()}

    @classmethod
    def restore(cls, settings: Settings, vocabularies: list[Vocabulary], arrays: Arrays) -> Self:
        extras = {key.removeprefix("extra/"): arrays[key] for key in arrays if "extra/" in key}
        return cls(Linear.restore(settings, vocabularies, arrays), extras)


class Relevance(Transformation):
    @classmethod
    def learn(cls, x: Any, y: Any, settings: Settings) -> tuple[list[sparse.csr_array], Arrays]:
        fitted = BinaryRelevance(Svm(settings, binary=True), _SPARSE).fit(x, y)
        return [svm.weights for svm in fitted.classifiers_], {}


class Chain(Transformation):
    """Each label also sees the answers for the labels before it, by the weights in `links`."""

    @classmethod
    def learn(cls, x: Any, y: Any, settings: Settings) -> tuple[list[sparse.csr_array], Arrays]:
        svms = ClassifierChain(Svm(settings, binary=True), _SPARSE).fit(x, y).classifiers_
        terms, links = x.shape[1], np.zeros((len(svms), len(svms)), np.float32)
        for label, svm in enumerate(svms):
            links[label, :label] = svm.weights[terms:].toarray()[:, 0]
        return [svm.weights[:terms] for svm in svms], {"links": links}

    def decide(self, margins: np.ndarray) -> np.ndarray:
        answers = np.zeros_like(margins)
        for label, links in enumerate(self.extras["links"]):
            margins[:, label] += answers @ links
            answers[:, label] = margins[:, label] > 0
        return margins


class Powerset(Transformation):
    """A class is a combination of the labels of one group, and here all labels are one group.

    A label's logit is the best margin of a class that has it, less the best of one that lacks it.
    """

    @classmethod
    def solve(cls, x: Any, y: Any, settings: Settings) -> list[tuple[np.ndarray, LabelPowerset]]:
        """Each group's labels, and its fitted powerset."""
        powerset = LabelPowerset(Svm(settings, binary=False), _SPARSE)
        return [(np.arange(y.shape[1]), powerset.fit(x, y))]

    @classmethod
    def learn(cls, x: Any, y: Any, settings: Settings) -> tuple[list[sparse.csr_array], Arrays]:
        blocks, sides = [], []
        for labels, powerset in cls.solve(x, y, settings):
            blocks.append(powerset.classifier.weights)
            for combination in powerset.reverse_combinations_:
                side = np.zeros(y.shape[1], np.int8)  # 1 has the label, -1 lacks it, 0 is silent
                side[labels], side[labels[combination]] = -1, 1
                sides.append(side)
        return blocks, {"sides": np.stack(sides, axis=1)}

    def decide(self, margins: np.ndarray) -> np.ndarray:
        by_class, sides = np.ascontiguousarray(margins.T), self.extras["sides"]
        firsts, groups = np.unique((sides != 0).argmax(axis=1), return_inverse=True)
        tops = np.maximum.reduceat(by_class, firsts)[groups]  # [labels, texts]
        logits = np.stack([_best(by_class[side > 0]) for side in sides]) - tops
        for own, top, side in zip(logits, tops, sides, strict=True):
            won = own >= 0  # elsewhere the group's best class is the best that lacks the label
            own[won] = top[won] - _best(by_class[np.ix_(side < 0, won)])
        return logits.T


class Rakel(Powerset):
    """RAkEL-D: a powerset for each of some random groups that share no label."""

    stages = (*Powerset.stages, RakelSettings)
    space: ClassVar = {**Linear.space, "labelset_size": Integer(2, 8)}

    @classmethod
    def solve(cls, x: Any, y: Any, settings: Settings) -> list[tuple[np.ndarray, LabelPowerset]]:
        # These are the parts of its `RakelD`, which takes no seed and fails on uneven groups.
        labels = np.random.default_rng(settings["seed"]).permutation(y.shape[1])
        groups = np.array_split(labels, -(-len(labels) // settings["labelset_size"]))
        powerset = LabelPowerset(Svm(settings, binary=False), _SPARSE)
        clusterer = FixedLabelSpaceClusterer(groups)
        fitted = LabelSpacePartitioningClassifier(powerset, clusterer, [False, False]).fit(x, y)
        return list(zip(groups, fitted.classifiers_, strict=True))


def _best(margins: np.ndarray) -> np.ndarray:
    """[classes, texts] -> [texts]."""
    return margins.max(axis=0) if len(margins) else np.full(margins.shape[1], _UNSEEN, np.float32)
