"""What a report says of one model on labelled texts, gathered in one pass."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from mlclf.classifier import TextClassifier
from mlclf.data.examples import Examples
from mlclf.data.targets import Targets
from mlclf.evaluation import uncertainty
from mlclf.evaluation.commonest import Commonest, commonest
from mlclf.evaluation.evaluate import chunks, summarize, targets_for
from mlclf.evaluation.metrics import Cells, Tally
from mlclf.explanation import Explanation, explain

_THRESHOLDS = special.expit(np.linspace(-9, 12, 211))  # of the precision-recall curve
_SAFE_PRECISION = 0.95  # at which a model with no rule for review is asked what it could answer
_FEWEST_CONFUSED = 3  # texts that make a confusion more than chance


class Automatic(NamedTuple):
    """The texts that need no person: under the model's rule for review, or else at best."""

    share: float
    precision: float | None
    by_rule: bool

    def described(self) -> str:
        if not self.by_rule:
            return f"of the texts are sure enough for a precision of {_SAFE_PRECISION:.0%}"
        precision = "" if self.precision is None else f", with a precision of {self.precision:.1%}"
        return f"of the texts pass the rule for review{precision}"


class WeakLabel(NamedTuple):
    label: str
    missed: int
    wrong: int
    why: str


class Confusion(NamedTuple):
    missed: str
    given: str
    texts: int
    share: float  # of the texts that have the missed label


class Mistake(NamedTuple):
    true: list[str]
    predicted: list[str]
    explanation: Explanation  # of the labels that were wrongly given or missed


class Findings:
    def __init__(self, classifier: TextClassifier, examples: Examples) -> None:
        self.classifier, self.texts, model = classifier, examples.texts, classifier.model_
        self.targets = targets_for(model, examples)
        self.names = [str(name) for name in self.targets.classes]
        self.tally, self.truth = Tally(self.names), self.targets.truth
        self._bins = np.zeros((2, len(_THRESHOLDS) + 1))  # true cells and all cells, by score
        answers, wrongness = [], []
        for own, chosen, scores, review in chunks(model, self.texts, self.targets):
            self.tally.add(own, chosen, scores, review)
            given = Cells.chosen(own, chosen)
            rows, labels, _ = given.where(own.row_weights[given.texts] > 0)
            answers.append(
                sparse.csr_array((np.ones(len(rows), bool), (rows, labels)), chosen.shape)
            )
            wrong = Cells.judged(own, *(own.truth != answers[-1]).nonzero())
            gaps = np.abs(wrong.right - scores[wrong.texts, wrong.labels])
            wrongness.append(np.bincount(wrong.texts, gaps, len(own)))
            counted = own.truth.nonzero(), Cells.chosen(own, scores > _THRESHOLDS[0])[:2]
            for bins, (rows, labels) in zip(self._bins, counted, strict=True):
                places = _THRESHOLDS.searchsorted(scores[rows, labels])
                bins += np.bincount(places, own.row_weights[rows], len(bins))
        self.chosen = sparse.vstack(answers, format="csr")
        self._wrongness = np.concatenate(wrongness)
        self.figures = summarize(model, self.tally)
        self.unseen = self.figures["unseen_labels"]
        self.labels = {row["label"]: row for row in self.figures["per_label"]}

    @cached_property
    def intervals(self) -> dict[str, uncertainty.Estimate]:
        return uncertainty.intervals(self.targets, self.chosen)

    @cached_property
    def commonest(self) -> Commonest:
        return commonest(self.targets)

    def automatic(self) -> Automatic:
        if "answered_share" in (figures := self.figures):
            return Automatic(figures["answered_share"], figures["answered_precision"], True)
        curve = self.tally.automation.curve(100)
        safe = [point["answered_share"] for point in curve if point["precision"] >= _SAFE_PRECISION]
        return Automatic(max(safe, default=0.0), _SAFE_PRECISION, False)

    def to_fix(self, count: int) -> list[WeakLabel]:
        """The labels with the most errors. A parent is left out, since it repeats its children."""
        missed, wrong = (
            (self.truth > self.chosen).sum(axis=0),
            (self.chosen > self.truth).sum(axis=0),
        )
        errors = missed + wrong
        parents = {str(name) for name in self.classifier.model_.taxonomy.parents.values()}
        pairs = [
            pair
            for pair in self.confusions(None)
            if pair.texts >= _FEWEST_CONFUSED and parents.isdisjoint((pair.missed, pair.given))
        ]

        def why(name: str, missed: int, wrong: int) -> str:
            if name in self.unseen:
                return "not in training: add rows that have it"
            for pair in pairs:
                if missed >= wrong and pair.missed == name and 2 * pair.texts >= missed:
                    return f"taken for {pair.given}: label more of both, or merge them"
                if wrong > missed and pair.given == name and 2 * pair.texts >= wrong:
                    return f"given in place of {pair.missed}: label more of both, or merge them"
            if missed >= wrong:
                return "mostly missed: add rows that have it"
            return "mostly given wrongly: add similar rows that do not have it"

        rows = [
            (self.names[column], int(missed[column]), int(wrong[column]))
            for column in np.argsort(-errors, kind="stable")
            if errors[column] and self.names[column] not in parents
        ]
        return [WeakLabel(*row, why(*row)) for row in rows[:count]]

    def against(self, first: "Findings") -> dict[str, uncertainty.Comparison]:
        """The paired test of this model against another, over the labels of both."""
        names = sorted({*self.names, *first.names})
        targets = replace(self.targets, classes=self.names).under(names)
        return uncertainty.paired_test(
            targets, first._chosen_under(names), self._chosen_under(names)
        )

    def curve(self) -> list[tuple[float, float]]:
        """Recall and precision over all labels, as one shared threshold falls."""
        hits, given = self._bins[:, :0:-1].cumsum(axis=1)
        enough = given >= min(10, max(given[-1], 1))  # the first few answers only make it jump
        recall = hits[enough] / (self.tally.support.sum() or 1)
        return list(zip(recall.tolist(), (hits[enough] / given[enough]).tolist(), strict=True))

    def confusions(self, count: int | None) -> list[Confusion]:
        """The commonest pairs of a missed label and one that was given in its place."""
        missed, extra = self.truth > self.chosen, self.chosen > self.truth
        pairs = (missed.T.astype(int) @ extra.astype(int)).tocoo()
        shares = pairs.data / self.truth.sum(axis=0)[pairs.row]
        return [
            Confusion(self.names[pairs.row[i]], self.names[pairs.col[i]], pairs.data[i], shares[i])
            for i in np.lexsort((-shares, -pairs.data))[:count]
        ]

    def mistakes(self, count: int) -> list[Mistake]:
        """The texts whose wrong answers were surest."""
        worst = np.argsort(-self._wrongness, kind="stable")[:count]
        rows = worst[self._wrongness[worst] > 0].tolist()
        true, predicted = (self._label_lists(matrix, rows) for matrix in (self.truth, self.chosen))
        unseen = set(self.unseen)
        wrong = [
            [n for n in given + own if (n in given) != (n in own) and n not in unseen]
            for own, given in zip(true, predicted, strict=True)
        ]
        texts = [self.texts[row] for row in rows]
        if self.classifier.model_.scorers:
            explanations = explain(self.classifier, texts, wrong)
        else:  # an export gives no evidence
            explanations = [Explanation(text, [], "", []) for text in texts]
        return list(map(Mistake, true, predicted, explanations))

    def _label_lists(self, matrix: sparse.csr_array, rows: list[int]) -> list[list[str]]:
        return [[self.names[column] for column in matrix[[row]].indices] for row in rows]

    def _chosen_under(self, names: list[str]) -> sparse.csr_array:
        return Targets.of(self.chosen, self.names).under(names).truth
