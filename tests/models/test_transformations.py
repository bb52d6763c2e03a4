"""The stored arrays give the answers of scikit-multilearn's own `predict`."""

import numpy as np
import pytest
from scipy import sparse
from skmultilearn.problem_transform import BinaryRelevance, ClassifierChain

from mlclf.fitting.members.transformations import Svm
from mlclf.fitting.monitor import Monitor
from mlclf.fitting.recipe import recipe


def predict(svm, x):
    margins = (x @ svm.weights).toarray()
    return (margins[:, 0] > 0).astype(int) if svm.binary else margins.argmax(axis=1)


@pytest.mark.parametrize(
    "name", ["binary-relevance", "classifier-chain", "label-powerset", "rakel"]
)
def test_signs_agree_with_scikit_multilearn(name, prepare, monkeypatch):
    monkeypatch.setattr(Svm, "predict", predict, raising=False)
    held, settings = prepare(name, precision=32)
    (spec,), (task, (corpus, _)) = recipe(settings, held.task.profile), held.folds[0]
    member = spec.fit(task, Monitor()).scorer
    x, new = (sparse.csr_matrix(member.tfidf.transform(c)) for c in (task.train.corpus, corpus))
    y = sparse.csr_matrix(task.train.targets.truth, dtype=np.int8)
    svm = Svm(spec, task.train.targets.row_weights, spec.binary)
    if name in ("label-powerset", "rakel"):
        expected = np.full((len(corpus), y.shape[1]), -1)
        for labels, powerset in spec.solve(x, y, svm):
            expected[:, labels] = powerset.predict(new).toarray()
    else:
        kind = BinaryRelevance if name == "binary-relevance" else ClassifierChain
        expected = kind(svm, [False, True]).fit(x, y).predict(new).toarray()
    assert expected.any()
    assert np.array_equal(member.logits(corpus) > 0, expected)
