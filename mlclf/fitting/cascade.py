"""Paying for pretrained members only where they gain: which stay, and which texts they see."""

import logging
from collections.abc import Sequence

import numpy as np

from mlclf.data.targets import Rows
from mlclf.fitting import tuning
from mlclf.fitting.cross_validation import Member
from mlclf.fitting.stages import Settings
from mlclf.fitting.validation import Validation
from mlclf.inference.cascade import Cascade, doubt
from mlclf.text.corpus import Corpus

log = logging.getLogger(__name__)

_NOISE = 0.25  # of a score's standard error, by which a gain may fall short
_SURE = 0.02  # a doubt so small that a second opinion changes nothing
_PARTS = {1: "token table", 2: "layers"}


def worth_keeping(members: Sequence[Member], held: Validation, settings: Settings) -> list[Member]:
    """The members, less the costliest for as long as those gain too little on held-out rows.

    Few rows cannot measure a point. Since that is where an encoder helps most, it then has the
    benefit of the doubt, unless the quick members have already learnt from it.
    """
    kept, targets, wanted = list(members), held.held_out.targets, settings.pretrained.min_gain
    if not wanted or (held.task.unseen.any() and wanted < 1):  # those labels have nothing else
        return kept

    def score(some: list[Member]) -> float:
        logits = [member.logits for member in some]
        return tuning.tuned_score(logits, targets, held.task, settings.decisions)

    while overhead := max(member.spec.overhead for member in kept):
        cheaper = [member for member in kept if member.spec.overhead < overhead]
        if not cheaper:
            break
        without = score(cheaper)
        gain = score(kept) - without
        noise = _NOISE * (without * (1 - without) / len(targets)) ** 0.5
        pays = gain + (0 if held.task.labelled else noise) >= wanted
        log.info(
            f"{'Kept' if pays else 'Left out'} the encoder's {_PARTS[overhead]}, worth "
            f"{gain:+.3f} in {settings.decisions.metric} on held-out texts."
        )
        if pays:
            break
        kept = cheaper
    return kept


def gate(
    members: Sequence[Member], held: Validation, settings: Settings, rows: Rows = slice(None)
) -> Cascade | None:
    """From these held-out rows, the cascade that keeps the slow members to their share."""
    quick = [member.logits[rows] for member in members if not member.scorer.slow]
    share, (corpus, targets) = settings.pretrained.encoder_share, held.held_out
    if share == 1 or len(quick) in (0, len(members)):
        return None
    calibration = tuning.mix(quick, targets.take(rows), held.task)
    texts = corpus.take(np.arange(len(corpus))[rows])
    return Cascade(calibration, most_doubt(calibration.probabilities(quick), texts, share))


def most_doubt(scores: np.ndarray, corpus: Corpus, share: float) -> float:
    """The bar that this share of the characters is over, since long texts cost more."""
    lengths = [len(text) + 1 for text in corpus.texts]
    bar = np.quantile(doubt(scores), 1 - min(share, 1), method="inverted_cdf", weights=lengths)
    return max(float(bar), _SURE)
