"""The terms of labelled texts, ranked by bootstrap voting."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlclf.errors import InputError
from mlclf.member import Settings
from mlclf.settings import pick
from mlclf.targets import read_targets
from mlclf.task import Part, SelectionSettings, vote
from mlclf.text.corpus import Corpus, TextSettings
from mlclf.text.vocabulary import Vocabulary


def rank_terms(texts: Sequence[str], labels: Any, given: Settings, top: int) -> dict[str, Any]:
    """The best terms under "overall", and each label's under "labels", with their weights.

    Overall, a weight is a share of all votes; for a label, of the resamples that voted for it.
    """
    targets, selection = read_targets(labels, len(texts)), pick(SelectionSettings, given)
    corpus, _ = voters = Part(Corpus(texts, pick(TextSettings, given)), targets.matrix).sample()
    view = "chars" if given.get("tokens") == "chars" else "words"
    candidates = Vocabulary.learn(corpus, view, selection.min_count)
    if not len(candidates) or not targets.matrix.nnz:
        raise InputError(f"Voting needs labels, and terms found in {selection.min_count} texts.")
    voting = vote(voters, candidates, selection, given.get("seed", 0))
    terms = candidates.spell(corpus)

    def listed(ranking: np.ndarray, weights: np.ndarray) -> list[dict[str, Any]]:
        best = [term for term in ranking[:top] if weights[term] > 0]
        return [{"term": terms[term], "weight": float(weights[term])} for term in best]

    by_label = {}
    for row, label in enumerate(targets.classes):
        weights, scores = (
            m[[row]].toarray()[0] for m in (voting.label_weights_, voting.label_scores_)
        )
        by_label[label] = listed(np.lexsort((-scores, -weights)), weights)
    return {"overall": listed(voting.ranking_, voting.weights_), "labels": by_label}
