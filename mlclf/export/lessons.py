"""What the student learns from: the user's rows, and made-up texts that the source labels."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mlclf.data.examples import Examples
from mlclf.data.targets import Targets
from mlclf.data.taxonomy import Taxonomy
from mlclf.errors import InputError
from mlclf.fitting.task import label_texts
from mlclf.inference.model import Model
from mlclf.progress import progress

log = logging.getLogger(__name__)

FEWEST_TEXTS = 50
_FAINTEST = 0.01  # a lower score counts as 0, which keeps the targets sparse
_TRUST_IN_LABELS = 2 / 3  # against the source's scores. Above a half, so a label wins a dispute
_LONGEST_PASSAGE, _LONGEST_WORD = 300, 12  # characters
_NAMES_SHARE = 0.15  # of the passages
_MOST_CHARACTERS = 30_000_000  # of the rows that are learnt, which bounds the memory
_SPLICES_A_ROW, _MOST_SPLICED_CHARACTERS = 20, 8_000_000
_MOST_SPLICES, _MOST_SLOW_SPLICES = 100_000, 40_000  # the second, for a source with an encoder


class Rows(NamedTuple):
    texts: list[str]
    targets: Targets  # the source's scores, drawn toward the user's labels
    truth: Targets  # the user's labels; nothing where a row has none
    labelled: np.ndarray

    def take(self, rows: np.ndarray) -> "Rows":
        texts = [self.texts[row] for row in rows]
        return Rows(texts, self.targets.take(rows), self.truth.take(rows), self.labelled[rows])

    def with_labels(self) -> "Rows":
        return self.take(np.flatnonzero(self.labelled))


class Split(NamedTuple):
    train: np.ndarray
    tuning: np.ndarray
    test: np.ndarray


def read_rows(source: Model, examples: Examples) -> Rows:
    """The labelled texts, then the others."""
    labelled = examples.labels is not None
    others = [*examples.unlabelled, *([] if labelled else examples.texts)]
    others = [text for text in others if text.strip()]
    texts = [*examples.texts, *others] if labelled else others
    if (distinct := len(set(texts))) < FEWEST_TEXTS:
        raise InputError(
            f"An export learns from the texts, and needs at least {FEWEST_TEXTS} different ones; "
            f"got {distinct}. Give the model's training file, or more texts like those."
        )
    truth = Targets.of(sparse.csr_array((len(others), len(source.classes))), source.classes)
    count = len(texts) - len(others)
    if labelled:
        truth = Targets.concatenate([examples.targets(source.taxonomy), truth])
        weights = truth.row_weights
        weights[:count] /= weights[:count].mean()
    scores, has_labels = teach(source, texts).values, np.arange(len(texts)) < count
    judged_scores = (scores - scores * truth.unjudged) * has_labels[:, None]
    values = scores + _TRUST_IN_LABELS * (truth.values - judged_scores)
    targets = replace(Targets.of(values, source.classes), row_weights=truth.row_weights)
    rows = Rows(texts, targets, truth, has_labels)
    return rows.take(np.flatnonzero(truth.row_weights))


def teach(source: Model, texts: Sequence[str]) -> Targets:
    """The source's scores as soft labels."""
    parts = []
    with progress("Asking the source", len(texts)) as advance:
        for answers in source.stream(texts):
            parts.append(sparse.csr_array(answers.scores * (answers.scores > _FAINTEST)))
            advance(len(answers.scores))
    return Targets.of(sparse.vstack(parts), source.classes)


def split(source: Model, rows: Rows, seed: int) -> Split:
    """Hold out some labelled texts and some others, those that the source never saw first.

    Texts that read the same stay on one side.
    """
    keys = source.read(rows.texts).fingerprints()
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    seen = source.trained_on([rows.texts[row] for row in firsts])
    order = np.lexsort((np.random.default_rng(seed).random(len(firsts)), seen))
    sides = np.zeros(len(firsts), int)
    for labelled in True, False:
        own = order[rows.labelled[firsts[order]] == labelled]
        held = own[: round(min(len(own) / 5, max(len(own) * 0.08, 200), 2000))]
        sides[held[::2]], sides[held[1::2]] = 1, 2
    learnt = order[sides[order] == 0]
    lengths = np.bincount(groups, list(map(len, rows.texts)))[learnt]
    sides[learnt[lengths.cumsum() > _MOST_CHARACTERS]] = -1
    if left_out := np.count_nonzero(sides[groups] < 0):
        log.info(f"Left out {left_out:,} texts: an export learns {_MOST_CHARACTERS:,} characters.")
    made = Split(*(np.flatnonzero(sides[groups] == side) for side in range(3)))
    if not len(made.test):
        raise InputError("Nearly all of these texts read the same. Give more varied ones.")
    return made


def label_names(source: Model) -> list[str]:
    """Those that are words. Unlike a label's description, they are published with an export."""
    return list(filter(None, label_texts(Taxonomy(source.classes))))


def splice(source: Model, texts: Sequence[str], seed: int) -> list[str]:
    """Texts made of two passages each. On these the source shows what no row's labels do.

    Some passages are labels' names, since the source knows a rare label mostly by its name.
    """
    length = np.mean([min(len(text), _LONGEST_PASSAGE) for text in texts])
    most = _MOST_SLOW_SPLICES if any(scorer.slow for scorer in source.scorers) else _MOST_SPLICES
    count = min(_SPLICES_A_ROW * len(texts), most, int(_MOST_SPLICED_CHARACTERS / length))
    random, names = np.random.default_rng(seed), label_names(source)
    draws = random.integers(len(texts), size=2 * count), *random.random((2, 2 * count))
    passages = [_passage(texts[row], *rest) for row, *rest in zip(*draws, strict=True)]
    for index in np.flatnonzero(random.random(len(passages)) < _NAMES_SHARE * bool(names)):
        passages[index] = names[index % len(names)]
    return list(map(" ".join, zip(passages[::2], passages[1::2], strict=True)))


def _passage(text: str, place: float, size: float) -> str:
    """From a quarter of the text to most of it, widened to whole words if there are spaces."""
    length = 1 + int(min(len(text), _LONGEST_PASSAGE) * (0.25 + 0.6 * size))
    start = int(place * (len(text) - length + 1))
    end = start + length
    before = text.rfind(" ", max(0, start - _LONGEST_WORD), start + 1)
    after = text.find(" ", end, end + _LONGEST_WORD)
    return text[start if before < 0 else before : end if after < 0 else after].strip()
