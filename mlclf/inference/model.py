"""A trained model: everything between raw texts and their labels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from mlclf.data.options import Layout
from mlclf.data.targets import Form
from mlclf.data.taxonomy import Taxonomy
from mlclf.inference.answers import Answers
from mlclf.inference.baseline import Baseline, Familiarity
from mlclf.inference.calibration import Calibration
from mlclf.inference.cascade import Cascade, whole_mix
from mlclf.inference.decisions import DecisionSettings, Review, Rule
from mlclf.inference.scorers.base import Scorer
from mlclf.inference.shortlists import narrowed
from mlclf.kernels.compiler import interpreted
from mlclf.text.corpus import Corpus, TextSettings
from mlclf.text.folding import Folding
from mlclf.threads import one_blas_thread, side_by_side, thread_count

Item = TypeVar("Item")
LearningCurve = tuple[tuple[int, float], ...]  # training rows, and the held-out micro-F1 with them

UNCALIBRATED = "The model has seen no labelled text, so its scores are not calibrated."

# A chunk ends at whichever comes first, so memory is flat for long texts and many labels too.
CHUNK_TEXTS, CHUNK_CHARACTERS, CHUNK_SCORES = 4096, 500_000, 2_000_000
_CHARACTERS_A_THREAD = 10_000  # fewer do not repay starting it
_BASELINE_ANSWERS = 1_000


@dataclass
class Model:
    settings: dict[str, Any]  # a record of all that trained it, with its name under "model"
    text: TextSettings
    folding: Folding
    decisions: DecisionSettings
    taxonomy: Taxonomy
    form: Form
    label_counts: tuple[int, int]  # the fewest and the most labels of a training text
    scorers: list[Scorer]
    calibration: Calibration
    rule: Rule
    validation_score: float  # on the texts that tuned it, turned so that higher is better
    training_rows: np.ndarray  # their sorted `row_hashes`
    layout: Layout | None = None  # how its training file was read
    estimate: float | None = None  # the score on held-out texts that tuned nothing
    review: Review | None = None
    baseline: Baseline | None = None  # None in an old model, or one that has seen no text
    cascade: Cascade | None = None  # if so, `calibration` is for the texts that it passes on
    calibrated: bool = True  # false for a model that has seen no labelled text
    learning_curve: LearningCurve = ()

    @property
    def classes(self) -> list[Any]:
        return self.taxonomy.names

    @property
    def listed(self) -> int | None:
        """How many labels it scores for each text, if it has shortlists."""
        return self.scorers[0].listed if self.scorers else None

    def use_device(self, device: str) -> None:
        for scorer in self.scorers:
            scorer.use_device(device)

    def warm_up(self) -> None:
        """Make now the tables that its first large batch would have to."""
        with one_blas_thread():  # or its idle threads would spin against the first prediction
            side_by_side([scorer.warm_up for scorer in self.scorers])

    def read(self, texts: Sequence[str], trace: bool = False) -> Corpus:
        return Corpus(texts, self.text, trace, self.folding)

    def trained_on(self, texts: Sequence[str]) -> np.ndarray:
        """For each text, whether training had it, or one that reads the same."""
        hashes, known = row_hashes(self.read(texts)), self.training_rows
        return known.searchsorted(hashes, "right") > known.searchsorted(hashes)

    def chunks(self, items: Iterable[Item], length: Callable[[Item], int]) -> Iterator[list[Item]]:
        """Texts, or rows that hold them, as many at a time as it should answer."""
        most = min(CHUNK_TEXTS, 1 + CHUNK_SCORES // len(self.classes))
        chunk, characters = [], 0
        for item in items:
            chunk.append(item)
            characters += length(item)
            if len(chunk) == most or characters >= CHUNK_CHARACTERS:
                yield chunk
                chunk, characters = [], 0
        if chunk:
            yield chunk

    def stream(self, texts: Iterable[str]) -> Iterator[Answers]:
        """Answers for one chunk of the texts after another, in bounded memory."""
        return map(self._answer_chunk, self.chunks(texts, len))

    def answer(self, texts: Iterable[str]) -> Answers:
        return Answers.joined(list(self.stream(texts)) or [self._answer(self.read([]))])

    def answer_once(self, texts: Sequence[str]) -> Answers:
        """The same answers, for a caller that may ask no more: a tiny job starts no compiler."""
        with interpreted() if self.read(texts).is_tiny else nullcontext():
            return self.answer(texts)

    def routes(self, corpus: Corpus) -> list[tuple[np.ndarray, "Model"]]:
        """Rows of the corpus, each lot with the model, less any cascade, that answers them."""
        if self.cascade is None:
            return [(np.arange(len(corpus)), self)]
        whole, scorers = replace(self, cascade=None), [s for s in self.scorers if not s.slow]
        quick = replace(whole, scorers=scorers, calibration=self.cascade.calibration)
        asked = self.cascade.asks(quick._scores(corpus))
        return [(np.flatnonzero(~asked), quick), (np.flatnonzero(asked), whole)]

    def _scores(self, corpus: Corpus) -> np.ndarray:
        if self.cascade is None:
            return self.calibration.probabilities([own.logits(corpus) for own in self.scorers])
        quick = [scorer.logits(corpus) for scorer in self.scorers if not scorer.slow]
        scores = self.cascade.calibration.probabilities(quick)
        if len(rows := np.flatnonzero(self.cascade.asks(scores))):
            unsure, scorers = corpus.take(rows), self.scorers
            scores[rows] = whole_mix(
                self.calibration, scorers, quick, rows, lambda at: scorers[at].logits(unsure)
            )
        return scores

    def _answer_chunk(self, texts: list[str]) -> Answers:
        """Each thread takes a run of the texts through every stage."""
        ends = np.cumsum(list(map(len, texts)))
        threads = min(thread_count(), ends[-1] // _CHARACTERS_A_THREAD)
        if threads < 2 or not all(scorer.shares_cores for scorer in self.scorers):
            return self._answer(self.read(texts))
        cuts = {0, *ends.searchsorted(np.arange(1, threads) * ends[-1] / threads), len(texts)}
        runs = [self.read(texts[start:stop]) for start, stop in pairwise(sorted(cuts))]
        return Answers.joined(side_by_side([partial(self._answer, run) for run in runs]))

    def _answer(self, corpus: Corpus) -> Answers:
        first, *others = self.scorers
        columns = None
        if self._is_sparse:
            columns, logits = first.shortlists(corpus)
            by_member = [logits, *narrowed([own.logits(corpus) for own in others], columns)]
            scores = self.calibration.at(columns).probabilities(by_member)
            chosen = self.rule.at(columns).choose(scores)
        else:
            scores = self._scores(corpus)
            chosen = self.rule.choose(scores, self.taxonomy)
        unknown = ~self.knows(corpus)
        answers = Answers(self.classes, scores, chosen, unknown, None, corpus.is_cut, columns)
        if self.review:
            answers.review = self.needs_review(corpus, answers.scores, answers.chosen) | unknown
        return answers

    @property
    def _is_sparse(self) -> bool:
        """Relatives and updates bring labels from outside a shortlist."""
        if not self.listed or self.cascade or self.taxonomy.parents or self.taxonomy.groups:
            return False
        return self.scorers[-1].kind != "amendment"

    def knows(self, corpus: Corpus) -> np.ndarray:
        """For each text, whether any member knows a token of it."""
        known = np.zeros(len(corpus), bool)
        for scorer in self.scorers:
            if not known.all():
                known |= scorer.knows(corpus)
        return known

    def baseline_on(self, texts: Sequence[str], min_count: int = 2) -> Baseline:
        """The baseline that takes these texts for typical ones."""
        corpus = self.read(texts)
        answers = self.answer([texts[row] for row in corpus.sample_rows(0, _BASELINE_ANSWERS)])
        return Baseline.of(Familiarity.learn(corpus, min_count), answers.scores, answers.chosen)

    def needs_review(self, corpus: Corpus, scores: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Under its rule for review: true where a text is off-topic, or its answer unsure."""
        assert self.review is not None
        needed = self.review.unsure(scores, chosen, self.classes)
        if self.baseline is not None and self.review.strangest is not None:
            needed |= self.baseline.strangeness(corpus, scores) > self.review.strangest
        return needed


def row_hashes(corpus: Corpus) -> np.ndarray:
    """32 bits of each whole text: enough to know it again, and too few to spell it."""
    return corpus.fingerprints().astype(np.uint32)
