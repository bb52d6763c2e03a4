"""What the members on tf-idf n-grams have in common."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from mlclf.fitting.members.spec import MemberSpec
from mlclf.fitting.stages import Settings, Tokens
from mlclf.fitting.task import Task
from mlclf.inference.quantization import Precision, rounded
from mlclf.inference.scorers.tfidf import Tfidf
from mlclf.selection.terms import SelectionSettings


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

    def learn_tfidf(self, task: Task) -> Tfidf:
        corpus, views = task.sample.corpus, choose_views(self.tokens, task.profile.chinese)
        vocabularies = [task.vocabulary(view, self.selection) for view in views]
        holders = [np.bincount(v.count(corpus).indices, minlength=len(v)) for v in vocabularies]
        idf = 1 + np.log((1 + len(corpus)) / (1 + np.concatenate(holders)))
        return Tfidf(vocabularies, rounded(idf, self.precision))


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
