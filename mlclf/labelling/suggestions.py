"""Which texts to label next: uncertain ones that may hold rare labels, and that differ."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mlclf.errors import InputError
from mlclf.inference.model import Model, row_hashes
from mlclf.inference.scorers.tfidf import Tfidf
from mlclf.progress import progress
from mlclf.text.corpus import Corpus
from mlclf.text.vocabulary import Vocabulary

# Picks are made among the most valuable texts, so many at a time, to bound time and memory.
_CANDIDATES, _PICKS = 2_000, 200
_COMPARED_CHARACTERS = 1_000  # of each text
_FEWEST_ROWS = 100  # as if labelled, so that a model made from names alone has rare labels too


class Suggestion(NamedTuple):
    row: int  # in the pool, counted from 0
    labels: list[Any]  # the model's answer


def find_suggestions(
    model: Model, texts: Sequence[str], count: int, skip: Sequence[str] = (), seed: int = 0
) -> list[Suggestion]:
    """Up to `count` texts, the most useful first. None is a repeat, trained on, or in `skip`."""
    if count < 1:
        raise InputError(f"Ask for at least one text; got {count}.")
    rows = np.random.default_rng(seed).permutation(_new_rows(model, texts, skip))
    values = _values(model, [texts[row] for row in rows])
    groups = -(-min(count, len(rows)) // _PICKS)
    best = np.argsort(-values, kind="stable")[: groups * _CANDIDATES]
    picks: list[tuple[int, int]] = []  # each one's place in its group, and its row
    for group in range(groups):
        own = best[group::groups]
        corpus = model.read([texts[row][:_COMPARED_CHARACTERS] for row in rows[own]])
        order = _cover(_similarities(corpus), values[own], len(range(group, count, groups)))
        picks += enumerate(rows[own[order]].tolist())
    chosen = [row for _, row in sorted(picks)]
    return list(map(Suggestion, chosen, model.answer([texts[row] for row in chosen]).labels))


def _new_rows(model: Model, texts: Sequence[str], skip: Sequence[str]) -> np.ndarray:
    hashes, rows = np.unique(row_hashes(model.read(texts)), return_index=True)
    seen = np.concatenate([model.training_rows, row_hashes(model.read(skip))])
    new = [
        row for row in np.sort(rows[~np.isin(hashes, seen)]) if any(map(str.isalnum, texts[row]))
    ]
    if not new:
        raise InputError(f"Nothing is left to label: all {len(texts):,} texts are done or blank.")
    return np.array(new)


def _values(model: Model, texts: Sequence[str]) -> np.ndarray:
    """How many of each text's labels are expected to be wrong, with a rare one counting more.

    The texts are in random order, so their first chunk shows how rare each label is.
    """
    values, rarity = [], None
    with progress("Scoring", len(texts)) as advance:
        for answers in model.stream(texts):
            if rarity is None:
                examples = answers.scores.mean(axis=0) * max(len(model.training_rows), _FEWEST_ROWS)
                rarity = 1 / np.sqrt(1 + examples)
            values.append(np.minimum(answers.scores, 1 - answers.scores) @ rarity)
            advance(len(answers.scores))
    return np.concatenate(values)


def _similarities(corpus: Corpus) -> np.ndarray:
    """Cosines over the texts' own terms, since the model may know few of them, or none."""
    views = ["chars", "char_pairs"] if corpus.chinese_share() > 0.5 else ["chars"]
    vocabularies = [Vocabulary.learn(corpus, view, 2) for view in views]
    holders = np.concatenate([vocabulary.holders(corpus) for vocabulary in vocabularies])
    vectors = Tfidf(vocabularies, 1 + np.log(len(corpus) / holders)).transform(corpus)[:, :-1]
    similarities = (vectors @ vectors.T).toarray()
    np.fill_diagonal(similarities, 1)
    return similarities


def _cover(similarities: np.ndarray, values: np.ndarray, count: int) -> list[int]:
    """Greedy facility location: each pick is the most like the value that is not yet covered.

    A text that resembles an earlier pick adds little, and so does an outlier.
    """
    covered, gains, picks = np.zeros_like(values), similarities @ values, list[int]()
    while len(picks) < min(count, len(values)):
        # Gains only fall, so one that still leads once it is brought up to date is the highest.
        best = int(gains.argmax())
        gains[best] = np.maximum(similarities[best] - covered, 0) @ values
        if gains.argmax() == best:
            picks.append(best)
            covered, gains[best] = np.maximum(covered, similarities[best]), -1
    return picks
