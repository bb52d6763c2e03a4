import copy

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

from mlclf import TextClassifier
from mlclf.data.targets import Targets
from mlclf.fitting.members.svm import fit_svms
from mlclf.fitting.stages import SvmSettings


def test_the_solver_agrees_with_liblinear_across_blocks_of_labels():
    random = np.random.default_rng(0)
    x = sparse.random_array((300, 400), density=0.05, rng=random, dtype=np.float32).toarray()
    x = np.hstack([x / np.linalg.norm(x, axis=1, keepdims=True), np.ones((300, 1), np.float32)])
    truth = x[:, :-1] @ random.normal(size=(400, 70)) > 0.5
    weights = fit_svms(sparse.csr_array(x), Targets.of(truth), SvmSettings(), 0)
    for label in 0, 31, 32, 69:
        svm = LinearSVC(C=0.7, fit_intercept=False).fit(x, truth[:, label])
        assert np.abs(x @ weights.toarray()[:, label] - svm.decision_function(x)).mean() < 0.05


def test_a_labels_name_settles_what_the_texts_leave_open():
    texts = [f"{word} question {n}" for n in range(20) for word in ("yeast", "cheddar")]
    data = (
        [*texts, "bread cheese", "cheese bread"],
        [["bread"], ["cheese"]] * 20 + [["bread", "cheese"]] * 2,
    )
    for aware in False, True:
        model = TextClassifier("linear", label_aware=aware, tokens="words").fit(*data, dev=data)
        bread, cheese = model.model_.scorers[0].logits(model.model_.read(["bread", "cheese"]))
        assert (bread[0] > cheese[0] + 0.5 and cheese[1] > bread[1] + 0.5) == aware


def test_dense_and_sparse_weights_give_the_same_logits(train_data, test_data):
    model = TextClassifier("linear").fit(train_data.texts, train_data.labels).model_
    (scorer,), texts = model.scorers, test_data.texts[:100]
    scorer = copy.copy(scorer)  # without the tables that `fit` made
    few = scorer.logits(model.read(texts))
    assert "_dense" not in vars(scorer)
    many = scorer.logits(model.read(texts * 2))
    assert vars(scorer)["_dense"] is not None
    np.testing.assert_allclose(few, many[: len(texts)], atol=1e-5)


@pytest.mark.parametrize("size", [1, 3_000, 20_000])
def test_the_wide_path_keeps_to_its_size(train_data, test_data, size):
    model = TextClassifier("linear", wide_size=size, folds=1).fit(train_data)
    (scorer,) = model.model_.scorers
    taken = scorer.size - scorer.arrays["intercepts"].nbytes
    assert size * 0.99 - 1 <= taken <= size
    assert (model.score(test_data) > 0.75) == (size > 1)
