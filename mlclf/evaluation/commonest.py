"""The score to beat: that of giving every text the most frequent labels, without reading it."""

from typing import NamedTuple

import numpy as np

from mlclf.data.targets import Targets
from mlclf.evaluation.metrics import Cells, score
from mlclf.inference.decisions import Metric

_MOST_LABELS = 10


class Commonest(NamedTuple):
    labels: list[str]
    score: float  # turned so that higher is better


def commonest(targets: Targets, metric: Metric = "micro_f1") -> Commonest:
    """With as many labels as score best, but no more or fewer than some row has."""
    order, rows = np.argsort(-targets.shares(), kind="stable"), np.arange(len(targets))

    def giving(labels: np.ndarray) -> Commonest:
        cells = Cells.judged(targets, rows.repeat(len(labels)), np.tile(labels, len(rows)))
        return Commonest([str(targets.classes[i]) for i in labels], score(metric, targets, cells))

    least, most = (min(count, _MOST_LABELS) for count in targets.label_counts())
    return max((giving(order[:count]) for count in range(least, most + 1)), key=lambda c: c.score)
