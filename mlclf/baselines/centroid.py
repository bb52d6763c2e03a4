"""The centroid baseline (Li and Wang 2020): cosine similarity to each label's mean tf-idf vector.

Our reading of its interval per label: the lower end is tuned on validation data, as every model's
thresholds are, and the upper end is open.
"""

from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from mlclf.baselines.tfidf import Tfidf, TfidfMember
from mlclf.member import Monitor, Settings
from mlclf.task import SelectionSettings, Task
from optimizers import Integer


class Centroid(TfidfMember):
    stages = (SelectionSettings,)
    space: ClassVar = {"min_count": Integer(1, 8)}

    @classmethod
    def fit(cls, task: Task, settings: Settings, monitor: Monitor) -> Self:
        tfidf = Tfidf.learn(task, settings)
        sums = (tfidf.transform(task.train.corpus).T @ task.train.truth.astype(np.float32)).tocsr()
        sums.data[sums.indptr[-2] :] = 0  # the constant column is no term
        lengths = np.sqrt((sums * sums).sum(axis=0)).clip(1e-12)
        centroids = sparse.csr_array(sums / lengths, dtype=np.float32)
        centroids.sum_duplicates()
        return cls(settings, tfidf, centroids)
