"""scikit-multilearn's problem transformations, each over the SVM and tf-idf of `linear`.

scikit-multilearn poses the problems and trains. What it learnt is then kept as plain arrays.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from scipy import sparse
from skmultilearn.cluster import FixedLabelSpaceClusterer
from skmultilearn.ensemble import LabelSpacePartitioningClassifier
from skmultilearn.problem_transform import BinaryRelevance, ClassifierChain, LabelPowerset

from mlclf.catalog import Entry
from mlclf.data.targets import Targets
from mlclf.errors import InputError
from mlclf.fitting.members.spec import Fitted
from mlclf.fitting.members.svm import SvmSpec, fit_svms
from mlclf.fitting.monitor import Monitor
from mlclf.fitting.stages import Settings
from mlclf.fitting.task import Task
from mlclf.inference.scorers.base import Arrays
from mlclf.inference.scorers.combinations import ChainScorer, PowersetScorer
from mlclf.inference.scorers.tfidf import TfidfScorer
from mlclf.settings import setting
from optimizers import Integer

_SPARSE = [False, True]  # scikit-multilearn's `require_dense`, for the terms and for the classes

Learnt = tuple[list[sparse.csr_array], Arrays]  # each problem's weights, and the scorer's extras


@dataclass(frozen=True)
class RakelSettings:
    labelset_size: Annotated[int, setting("labels in each random set", 1, 10_000)] = 3


@dataclass
class Svm:
    """The classifier inside a transformation: an SVM for each class against the rest."""

    spec: SvmSpec
    row_weights: np.ndarray
    binary: bool

    def fit(self, x: Any, y: np.ndarray) -> Self:
        x, y = sparse.csr_array(x, dtype=np.float32), y.astype(int)
        one_hot = np.ones(len(y)), (np.arange(len(y)), y)
        targets = Targets.of(y[:, None] > 0 if self.binary else sparse.csr_array(one_hot))
        targets = replace(targets, row_weights=self.row_weights)
        self.weights = fit_svms(x, targets, self.spec.svm, self.spec.seed)  # [terms, classes]
        return self


@dataclass(frozen=True)
class Relevance(SvmSpec):
    scorer: ClassVar[type[TfidfScorer]] = TfidfScorer
    binary: ClassVar[bool] = True

    def fit(self, task: Task, monitor: Monitor) -> Fitted:
        tfidf, (corpus, targets) = self.learn_tfidf(task), task.train
        if targets.unjudged.nnz:
            raise InputError("The transformations need every label judged. Use --model linear.")
        x, y = sparse.csr_matrix(tfidf.transform(corpus)), sparse.csr_matrix(targets.truth)
        blocks, extras = self.learn(
            x, y.astype(np.int8), Svm(self, targets.row_weights, self.binary)
        )
        weights = sparse.hstack(blocks, format="csr")
        return Fitted(self.scorer.of(tfidf, weights, self.precision, **extras), self)

    def learn(self, x: Any, y: Any, svm: Svm) -> Learnt:
        return [own.weights for own in BinaryRelevance(svm, _SPARSE).fit(x, y).classifiers_], {}


class Chain(Relevance):
    scorer = ChainScorer

    def learn(self, x: Any, y: Any, svm: Svm) -> Learnt:
        svms = ClassifierChain(svm, _SPARSE).fit(x, y).classifiers_
        terms, links = x.shape[1], np.zeros((len(svms), len(svms)), np.float32)
        for label, own in enumerate(svms):
            links[label, :label] = own.weights[terms:].toarray()[:, 0]
        return [own.weights[:terms] for own in svms], {"links": links}


class Powerset(Relevance):
    scorer = PowersetScorer
    binary = False

    def solve(self, x: Any, y: Any, svm: Svm) -> list[tuple[np.ndarray, LabelPowerset]]:
        """Each group's labels, and its fitted powerset. Here all labels are one group."""
        return [(np.arange(y.shape[1]), LabelPowerset(svm, _SPARSE).fit(x, y))]

    def learn(self, x: Any, y: Any, svm: Svm) -> Learnt:
        blocks, sides = [], []
        for labels, powerset in self.solve(x, y, svm):
            blocks.append(powerset.classifier.weights)
            for combination in powerset.reverse_combinations_:
                side = np.zeros(y.shape[1], np.int8)
                side[labels], side[labels[combination]] = -1, 1
                sides.append(side)
        return blocks, {"sides": np.stack(sides, axis=1)}


@dataclass(frozen=True)
class Rakel(Powerset):
    """RAkEL-D: a powerset for each of some random groups that share no label."""

    stages: ClassVar[tuple[type, ...]] = (*SvmSpec.stages, RakelSettings)

    rakel: RakelSettings

    @staticmethod
    def space(entry: Entry) -> dict[str, Any]:
        return SvmSpec.space(entry) | {"labelset_size": Integer(2, 8)}

    @staticmethod
    def own_fields(settings: Settings) -> dict[str, Any]:
        return {"svm": settings.svm, "rakel": settings.own}

    def solve(self, x: Any, y: Any, svm: Svm) -> list[tuple[np.ndarray, LabelPowerset]]:
        # These are the parts of its `RakelD`, which takes no seed and fails on uneven groups.
        labels = np.random.default_rng(self.seed).permutation(y.shape[1])
        groups = np.array_split(labels, -(-len(labels) // self.rakel.labelset_size))
        powerset, clusterer = LabelPowerset(svm, _SPARSE), FixedLabelSpaceClusterer(groups)
        fitted = LabelSpacePartitioningClassifier(powerset, clusterer, [False, False]).fit(x, y)
        return list(zip(groups, fitted.classifiers_, strict=True))
