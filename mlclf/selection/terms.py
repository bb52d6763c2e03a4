"""The terms of labelled texts, ranked by bootstrap voting."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np

from mlclf.data.targets import Targets
from mlclf.errors import InputError
from mlclf.settings import Parsed, setting
from mlclf.text.corpus import Corpus
from mlclf.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from mlclf.selection.voting import BootstrapVoting

_VOTERS = 100_000  # more rows than this change no ranking enough to matter


def _count_or_share(value: Any) -> Any:
    if isinstance(value, str):
        return int(value) if value.strip().isdigit() else float(value)
    return value


@dataclass(frozen=True)
class SelectionSettings:
    keep_features: Annotated[
        int | float,
        Parsed(_count_or_share),
        setting("voted terms kept in each view: a count, or a share up to 1.0", 1e-6),
    ] = 100_000
    scorer: Annotated[
        Literal["chi2", "information_gain", "l1"], setting("how terms earn votes")
    ] = "chi2"
    resamples: Annotated[int, setting("bootstrap resamples that vote", 1, 1000)] = 20
    min_count: Annotated[int, setting("training texts that must hold a term", 1)] = 2


def vote(
    corpus: Corpus, targets: Targets, candidates: Vocabulary, settings: SelectionSettings, seed: int
) -> "BootstrapVoting":
    from mlclf.selection.voting import BootstrapVoting  # most trainings keep every term

    voters = corpus.sample_rows(seed, _VOTERS)
    voting = BootstrapVoting(1.0, settings.scorer, settings.resamples, random_state=seed)
    return voting.fit(candidates.count(corpus)[voters], targets.truth[voters])


def rank_terms(
    corpus: Corpus, targets: Targets, view: str, settings: SelectionSettings, seed: int, top: int
) -> dict[str, Any]:
    """The best terms under "overall", and each label's under "labels", with their weights.

    Overall, a weight is a share of all votes; for a label, of the resamples that voted for it.
    """
    rows = corpus.sample_rows(seed)
    corpus, targets = corpus.take(rows), targets.take(rows)
    candidates = Vocabulary.learn(corpus, view, settings.min_count)
    if not len(candidates) or not targets.truth.nnz:
        raise InputError(f"Voting needs labels, and terms found in {settings.min_count} texts.")
    voting = vote(corpus, targets, candidates, settings, seed)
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
