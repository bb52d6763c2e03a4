"""The stored arrays give the answers of scikit-multilearn's own `predict`."""

import numpy as np
import pytest
from scipy import sparse
from skmultilearn.problem_transform import BinaryRelevance, ClassifierChain

from mlclf import configuration, pipeline
from mlclf.baselines.transformations import Svm


def predict(svm, x):
    margins = (x @ svm.weights).toarray()
    return (margins[:, 0] > 0).astype(int) if svm.binary else margins.argmax(axis=1)


@pytest.mark.parametrize(
    "name", ["binary-relevance", "classifier-chain", "label-powerset", "rakel"]
)
def test_signs_agree_with_scikit_multilearn(name, train_data, monkeypatch):
    monkeypatch.setattr(Svm, "predict", predict, raising=False)
    task = pipeline.prepare(train_data.texts, train_data.labels, None, {})
    settings = configuration.resolve(name, {}, task.profile)
    member, corpus = pipeline.train(settings, task), task.held_out.corpus
    x, new = (
        sparse.csr_matrix(member.svms.tfidf.transform(c)) for c in (task.train.corpus, corpus)
    )
    y = sparse.csr_matrix(task.train.truth, dtype=np.int8)
    if name in ("label-powerset", "rakel"):
        expected = np.full((len(corpus), y.shape[1]), -1)
        for labels, powerset in member.solve(x, y, settings):
            expected[:, labels] = powerset.predict(new).toarray()
    else:
        kind = BinaryRelevance if name == "binary-relevance" else ClassifierChain
        expected = kind(Svm(settings, binary=True), [False, True]).fit(x, y).predict(new).toarray()
    assert expected.any()
    assert np.array_equal(member.logits(corpus) > 0, expected)
