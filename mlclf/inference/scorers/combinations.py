"""Scorers whose labels depend on each other: a chain, and powersets.

Each agrees in sign with the `predict` of scikit-multilearn, which trained it.
"""

import numpy as np

from mlclf.inference.scorers.base import Scorer
from mlclf.inference.scorers.tfidf import TfidfScorer
from mlclf.text.corpus import Corpus

_UNSEEN = -10.0  # the margin of a class that training never saw


class ChainScorer(TfidfScorer):
    """Each label also sees the answers for the labels before it, by the weights in `links`."""

    kind = "chain"
    evidence = Scorer.evidence  # its logits are no sum over terms

    def logits(self, corpus: Corpus) -> np.ndarray:
        margins = super().logits(corpus)
        answers = np.zeros_like(margins)
        for label, links in enumerate(self.arrays["links"]):
            margins[:, label] += answers @ links
            answers[:, label] = margins[:, label] > 0
        return margins


class PowersetScorer(TfidfScorer):
    """A class is a combination of the labels of one group.

    `sides` [labels, classes] is 1 where a class has a label, -1 where it lacks it, and 0 outside
    its group. A label's logit is the best margin of a class that has it, less the best of one that
    lacks it.
    """

    kind = "powerset"
    evidence = Scorer.evidence

    def logits(self, corpus: Corpus) -> np.ndarray:
        by_class, sides = np.ascontiguousarray(super().logits(corpus).T), self.arrays["sides"]
        firsts, groups = np.unique((sides != 0).argmax(axis=1), return_inverse=True)
        tops = np.maximum.reduceat(by_class, firsts)[groups]  # [labels, texts]
        logits = np.stack([_best(by_class[side > 0]) for side in sides]) - tops
        for own, top, side in zip(logits, tops, sides, strict=True):
            won = own >= 0  # elsewhere the group's best class is the best that lacks the label
            own[won] = top[won] - _best(by_class[np.ix_(side < 0, won)])
        return logits.T


def _best(margins: np.ndarray) -> np.ndarray:
    """[classes, texts] -> [texts]."""
    return margins.max(axis=0) if len(margins) else np.full(margins.shape[1], _UNSEEN, np.float32)
