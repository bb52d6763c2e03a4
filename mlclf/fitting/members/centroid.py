"""The centroid baseline (Li and Wang 2020): cosine similarity to each label's mean tf-idf vector.

Our reading of its interval per label: the lower end is tuned on validation data, as every model's
thresholds are, and the upper end is open.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from mlclf.catalog import Entry
from mlclf.fitting.members.ngrams import NgramSpec
from mlclf.fitting.members.spec import Fitted
from mlclf.fitting.monitor import Monitor
from mlclf.fitting.task import Task
from mlclf.inference.scorers.tfidf import TfidfScorer
from optimizers import Integer


@dataclass(frozen=True)
class CentroidSpec(NgramSpec):
    @staticmethod
    def space(entry: Entry) -> dict[str, Any]:
        return {"min_count": Integer(1, 8)}

    def fit(self, task: Task, monitor: Monitor) -> Fitted:
        tfidf, (corpus, targets) = self.learn_tfidf(task), task.train
        sums = (tfidf.transform(corpus).T @ (targets.values * targets.row_weights[:, None])).tocsr()
        sums.data[sums.indptr[-2] :] = 0  # the constant column is no term
        lengths = np.sqrt((sums * sums).sum(axis=0)).clip(1e-12)
        centroids = sparse.csr_array(sums / lengths, dtype=np.float32)
        centroids.sum_duplicates()
        return Fitted(TfidfScorer.of(tfidf, centroids, self.precision), self)
