"""What the members on tf-idf n-grams have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from mlclf.data.row_text import ends_of
from mlclf.fitting.members.spec import MemberSpec
from mlclf.fitting.stages import Settings, Tokens
from mlclf.fitting.task import Task
from mlclf.inference.column_terms import Column
from mlclf.inference.quantization import Precision, rounded
from mlclf.inference.scorers.tfidf import Tfidf
from mlclf.selection.terms import SelectionSettings
from mlclf.text.corpus import PART

_OF_PARTS = "words", "word_pairs", "char_pairs"


@dataclass(frozen=True)
class NgramSpec(MemberSpec):
    stages: ClassVar[tuple[type, ...]] = (SelectionSettings,)

    tokens: Tokens
    precision: Precision
    selection: SelectionSettings

    @classmethod
    def specs(cls, settings: Settings) -> list[Self]:
        general = settings.general
        shared = general.seed, general.tokens, general.precision, settings.selection
        return [cls(*shared, **cls.own_fields(settings))]

    @staticmethod
    def own_fields(settings: Settings) -> dict[str, Any]:
        return {}

    @property
    def shares_cores(self) -> bool:
        return True

    def views(self, task: Task) -> list[str]:
        """A title's terms count once with the whole text, and once more as the title's."""
        views = choose_views(self.tokens, task.profile.chinese)
        parts = _short_parts(task.sample.corpus.texts)
        return views + [f"{n}{PART}{view}" for n in parts for view in views if view in _OF_PARTS]

    def learn_tfidf(self, task: Task) -> Tfidf:
        corpus = task.sample.corpus
        vocabularies = [task.vocabulary(view, self.selection) for view in self.views(task)]
        holders = [v.holders(corpus) for v in vocabularies]
        idf = 1 + np.log((1 + len(corpus)) / (1 + np.concatenate([[], *holders])))
        return Tfidf(vocabularies, rounded(idf, self.precision), self.learn_columns(task))

    def learn_columns(self, task: Task) -> list[Column]:
        texts, least = task.sample.corpus.texts, self.selection.min_count
        return [Column.learn(name, texts, least) for name in task.profile.columns]


def _short_parts(texts: Sequence[str]) -> list[int]:
    """The text columns other than the longest, for which the whole text can stand."""
    ends = list(filter(None, map(ends_of, texts)))
    if not (ends := [own for own in ends if len(own) == len(ends[0])]):
        return []
    lengths = np.diff(np.sum(ends, axis=0), prepend=0)
    return [part for part in range(len(lengths)) if part != lengths.argmax()]


def choose_views(tokens: Tokens, chinese: float) -> list[str]:
    """The views worth their cost, for this kind of token and this share of Chinese."""
    views = [] if tokens == "chars" else ["words"]
    if tokens == "words" or (tokens == "both" and chinese < 0.5):
        views.append("word_pairs")
    if tokens == "chars" or (tokens == "both" and chinese > 0.05):
        views += ["chars", "char_pairs"]
    if tokens == "both" and chinese > 0.5:
        views.append("char_triples")
    if tokens != "words" and chinese < 0.8:
        views.append("subwords")
    return views
