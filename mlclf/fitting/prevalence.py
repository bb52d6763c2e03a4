"""Rows are often gathered for a new label, so it is far commoner in them than it will be in use.

The old rows are gone, but a model's baseline counts their terms. How often they hold the new
label's own terms shows how many of them it fits (Forman's adjusted count, 2008).
"""

import numpy as np
from scipy import sparse

from mlclf.fitting.task import Part
from mlclf.inference.baseline import Familiarity
from mlclf.inference.model import Model
from mlclf.text.corpus import Corpus
from mlclf.text.vocabulary import Vocabulary

_FEWEST_ROWS = 6  # of a label, to find its terms in one half and measure them in the other


def representative_weights(model: Model, rows: Part) -> np.ndarray:
    """Row weights under which each new label is as common as in the old and new rows together.

    None is made rarer than the model's labels are on average, nor commoner than it is here.
    """
    (corpus, targets), old = rows, len(model.classes)
    truth = targets.truth[:, old:].toarray()
    if model.baseline is None or not truth.any() or truth.any(axis=1).all():
        return targets.row_weights
    holds, old_rates = _terms(model.baseline.familiarity, corpus)
    shares, later = truth.mean(axis=0), len(corpus) / (len(corpus) + len(model.training_rows))
    earlier = np.array([_share_among(old_rates, holds, own) for own in truth.T])
    pooled = later * shares + (1 - later) * earlier
    ratios = np.minimum(pooled.clip(np.nanmean(model.baseline.label_rates)) / shares.clip(1e-9), 1)
    weights = np.where(truth, ratios, 1).min(axis=1)
    plain = ~truth.any(axis=1)  # these make up the weight that the others lose
    weights[plain] += (len(weights) - weights.sum()) / plain.sum()
    return (targets.row_weights * weights).astype(np.float32)


def _terms(familiarity: Familiarity, corpus: Corpus) -> tuple[sparse.csr_array, np.ndarray]:
    """Which terms each new text holds, and the share of the old texts that held each."""
    holds, counts = [], []
    for lexicon in familiarity.singles, familiarity.pairs:
        own = Vocabulary.learn(corpus, lexicon.vocabulary.view, min_count=2)
        holds.append(own.count(corpus) > 0)
        # A term that the lexicon lacks was rarer than its rarest, or never there.
        known = lexicon.counts[lexicon.vocabulary.look_up(own.keys)]
        counts.append(known.clip(lexicon.least / 4))
    return sparse.hstack(holds, "csr", np.float32), np.concatenate(counts) / familiarity.texts


def _share_among(old_rates: np.ndarray, holds: sparse.csr_array, has_label: np.ndarray) -> float:
    """Where the old texts' terms lie between those of rows without the label and with it."""
    sides = np.flatnonzero(has_label), np.flatnonzero(~has_label)
    if min(map(len, sides)) < _FEWEST_ROWS:
        return float(has_label.mean())
    halves = [[holds[rows[half::2]].mean(axis=0) for rows in sides] for half in (0, 1)]
    way = whole = 0.0
    for (yes, no), (other_yes, other_no) in halves, halves[::-1]:
        telling = ((yes - no) / (yes + no + 0.2)).clip(0) ** 6  # nearly all on the few best terms
        way += telling @ (old_rates - other_no)
        whole += telling @ (other_yes - other_no)
    return float(np.clip(way / whole, 0, 1) if whole > 0 else has_label.mean())
