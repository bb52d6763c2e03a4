"""A learning problem: texts with their targets, and the work that all members can share."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mlclf.data.examples import Examples
from mlclf.data.options import Layout
from mlclf.data.profile import Profile
from mlclf.data.targets import Targets
from mlclf.data.taxonomy import Taxonomy
from mlclf.errors import InputError
from mlclf.fitting.reading import Reading
from mlclf.inference.baseline import Familiarity
from mlclf.inference.encoder import Encoder
from mlclf.selection.quota import count_kept
from mlclf.selection.terms import SelectionSettings, vote
from mlclf.text.corpus import Corpus, TextSettings
from mlclf.text.vectors import VectorSettings, first_vectors
from mlclf.text.vocabulary import Vocabulary

_PROFILED_TEXTS = 500
_CHOOSING_TERMS = threading.Lock()  # so that members in training side by side do it only once


class Part(NamedTuple):
    corpus: Corpus
    targets: Targets

    def take(self, rows: np.ndarray) -> "Part":
        return Part(self.corpus.take(rows), self.targets.take(rows))


@dataclass
class Task:
    train: Part
    taxonomy: Taxonomy
    label_counts: tuple[int, int]  # the fewest and the most labels that a text has
    seed: int
    unseen: np.ndarray  # [labels] true for one that the taxonomy names and no row has yet
    unlabelled: Sequence[str] = ()
    layout: Layout | None = None  # how its file was read
    stopping: Part | None = None  # held-out texts on which a network may choose its epoch
    reading: Reading | None = None  # by a pretrained encoder
    labelled: "Task | None" = None  # the same without the rows that a teacher labelled
    _vectors: dict[Any, tuple[Vocabulary, np.ndarray]] = field(default_factory=dict)
    _candidates: dict[Any, Vocabulary] = field(default_factory=dict, init=False)
    _rankings: dict[Any, np.ndarray] = field(default_factory=dict, init=False)
    _familiarity: dict[int, Familiarity] = field(default_factory=dict, init=False)

    def on(self, train: Part, stopping: Part | None = None) -> "Task":
        """The same labels with other rows. Word2vec sees no label, so its vectors are shared."""
        return replace(self, train=train, stopping=stopping)

    @property
    def exclusive(self) -> bool:
        """Whether every text has exactly one label."""
        return self.label_counts == (1, 1)

    @cached_property
    def profile(self) -> Profile:
        sample, reading = self.typical_texts, self.reading
        length = len(sample.terms("chars").keys) / max(len(sample), 1)
        shape = (reading.encoder.depth, reading.encoder.width) if reading else None
        rows, labels = len(self.train.corpus) or 1, len(self.taxonomy.names)
        columns = self.layout.feature_columns if self.layout else ()
        chinese, each = sample.chinese_share(), self.train.targets.truth.nnz / rows
        return Profile(rows, labels, length, chinese, self.exclusive, columns, shape, each)

    @cached_property
    def typical_texts(self) -> Corpus:
        """A few hundred of the training texts, or with none of those, of the unlabelled ones."""
        corpus = self.train.corpus or self.train.corpus.like(self.unlabelled)
        return corpus.take(corpus.sample_rows(self.seed, _PROFILED_TEXTS))

    def read_by(self, encoder: Encoder) -> "Task":
        """The task with an encoder. A description counts for as much as its label's name."""
        bare = self.names.like(list(map(_as_words, self.taxonomy.names))).folded_texts()
        pairs = zip(bare, self.names.folded_texts(), strict=True)
        phrases = [list(filter(None, dict.fromkeys(pair))) for pair in pairs]
        sample = self.typical_texts.take(np.argsort(self.typical_texts.fingerprints()))
        return replace(self, reading=Reading(encoder, phrases, sample.folded_texts()))

    @cached_property
    def sample(self) -> Part:
        """The training texts that choose the terms: all, unless they are too many to hold."""
        rows = self.train.corpus.sample_rows(self.seed)
        return self.train if len(rows) == len(self.train.corpus) else self.train.take(rows)

    @cached_property
    def names(self) -> Corpus:
        return self.train.corpus.like(label_texts(self.taxonomy))

    def prior_logits(self) -> np.ndarray:
        return self.train.targets.prior_logits(self.exclusive)

    def vocabulary(self, view: str, settings: SelectionSettings) -> Vocabulary:
        """The terms of a view that the vote keeps."""
        with _CHOOSING_TERMS:
            candidates = self._terms(view, settings.min_count)
            kept = count_kept(settings.keep_features, len(candidates))
            if kept == len(candidates):
                return candidates
            key = view, replace(settings, keep_features=1.0)
            if key not in self._rankings:
                self._rankings[key] = vote(*self.sample, candidates, settings, self.seed).ranking_
        return candidates.only(np.sort(self._rankings[key][:kept]))

    def vectors(self, vocabulary: Vocabulary, settings: VectorSettings) -> np.ndarray:
        """First vectors for a vocabulary. Word2vec learns among all terms, voted for or not."""
        key, corpus = (vocabulary.view, settings), self.train.corpus
        if settings.vectors == "pretrained" and self.reading:
            spelt = ["", *vocabulary.spell(self.sample.corpus)]
            return self.reading.term_vectors(spelt, settings.dim)
        if settings.vectors != "word2vec":
            return first_vectors(corpus, vocabulary, settings, self.seed)
        if key not in self._vectors:
            terms = self._terms(vocabulary.view, min_count=2)
            self._vectors[key] = terms, first_vectors(corpus, terms, settings, self.seed)
        terms, vectors = self._vectors[key]
        return vectors[np.concatenate([[0], terms.look_up(vocabulary.keys)])]

    def familiarity(self, min_count: int) -> Familiarity:
        if min_count not in self._familiarity:
            corpus = self.train.corpus
            self._familiarity[min_count] = Familiarity.learn(corpus, min_count, self.seed)
        return self._familiarity[min_count]

    def _terms(self, view: str, min_count: int) -> Vocabulary:
        if (key := (view, min_count)) not in self._candidates:
            self._candidates[key] = Vocabulary.learn(self.sample.corpus, view, min_count)
        return self._candidates[key]


def label_texts(taxonomy: Taxonomy) -> list[str]:
    """The labels' names and descriptions as texts."""
    about = taxonomy.descriptions
    return [f"{_as_words(name)} {about.get(str(name), '')}".strip() for name in taxonomy.names]


def make_task(
    examples: Examples, settings: TextSettings, taxonomy: Taxonomy | None = None, seed: int = 0
) -> Task:
    """The task of learning the examples' labels, and any others that the taxonomy names."""
    texts, _, _, unlabelled, layout = examples
    taxonomy = taxonomy or Taxonomy([])
    if taxonomy.names and not texts:
        taxonomy = taxonomy.including([])
        unseen = np.ones(len(taxonomy.names), bool)
        train = Part(Corpus([], settings), Targets.of(np.empty((0, len(unseen))), taxonomy.names))
        return Task(train, taxonomy, (1, max(len(unseen), 2)), seed, unseen, unlabelled, layout)
    named = {n for n in taxonomy.names if _as_words(n) or str(n) in taxonomy.descriptions}
    taxonomy, targets = examples.to_learn(taxonomy)
    layout = layout and layout.knowing([*taxonomy.names, *taxonomy.aliases])
    train = Part(Corpus(texts, settings), targets)
    if (weights := targets.row_weights).any():
        # Only ratios matter, and a row that weighs nothing must not even choose terms.
        targets = replace(targets, row_weights=weights / weights[weights > 0].mean())
        train = Part(train.corpus, targets)
        train = train if weights.all() else train.take(np.flatnonzero(weights))
    _check_learnable(train)
    unseen = (train.targets.truth.sum(axis=0) == 0) & [name in named for name in taxonomy.names]
    return Task(train, taxonomy, train.targets.label_counts(), seed, unseen, unlabelled, layout)


def _as_words(name: Any) -> str:
    """A name that is only a number says nothing."""
    words = "".join(c if c.isalnum() else " " for c in str(name))
    return " ".join(words.split()) * any(map(str.isalpha, words))


def _check_learnable(train: Part) -> None:
    corpus, targets = train
    if (distinct := len(np.unique(corpus.fingerprints()))) < 2:
        raise InputError(f"Training needs at least two different texts; got {distinct}.")
    if not targets.truth.nnz:
        raise InputError("No training text has a label.")
    if targets.truth.nnz == np.prod(targets.truth.shape):
        raise InputError(
            f"Every training text has the same labels, {targets.classes}: nothing to learn."
        )
