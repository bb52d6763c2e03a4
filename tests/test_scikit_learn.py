"""scikit-learn's contract, as its own tools use it."""

import numpy as np
import pytest
import sklearn
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from mlclf import BootstrapVoting, TextClassifier

TEXTS = [f"{word} number {n}" for n in range(12) for word in ("apple", "boat", "apple boat")]
MATRIX = np.array([[1, 0], [0, 1], [1, 1]] * 12)
LINEAR = TextClassifier("linear", folds=1)


@pytest.mark.parametrize("scoring", ["f1_micro", "average_precision", "roc_auc", "jaccard_samples"])
@pytest.mark.parametrize("columns", [[0, 1], [0, 1, 0]])
def test_an_integer_cv_scores_a_matrix(scoring, columns):
    scores = cross_val_score(LINEAR, TEXTS, MATRIX[:, columns], cv=3, scoring=scoring)
    assert scores.tolist() == [1, 1, 1]


@pytest.mark.parametrize("scoring", ["f1_micro", "roc_auc", "neg_log_loss"])
def test_an_integer_cv_scores_two_single_names(scoring):
    scores = cross_val_score(LINEAR, TEXTS, ["a", "b", "a"] * 12, cv=3, scoring=scoring)
    np.testing.assert_allclose(scores, scoring != "neg_log_loss", atol=0.1)


def test_cross_val_predict():
    assert np.array_equal(cross_val_predict(LINEAR, TEXTS, MATRIX, cv=3), MATRIX)
    scores = cross_val_predict(LINEAR, TEXTS, MATRIX, cv=3, method="predict_proba")
    assert np.array_equal(scores > 0.5, MATRIX)
    names = ["a", "b", "both"] * 12
    assert cross_val_predict(LINEAR, TEXTS, names, cv=3).tolist() == names


def test_lists_of_names_are_scored_and_predicted_with_a_splitter():
    lists = [["a"], ["b"], ["a", "b"]] * 12
    assert cross_val_score(LINEAR, TEXTS, lists, cv=KFold(3)).tolist() == [1, 1, 1]


def test_a_pipeline_routes_weights():
    wrong = MATRIX.copy()
    wrong[0] = 0, 1
    with sklearn.config_context(enable_metadata_routing=True):
        steps = make_pipeline(FunctionTransformer(), sklearn.clone(LINEAR)).fit(TEXTS, MATRIX)
        assert steps.score(TEXTS, wrong) < 1
        steps[-1].set_score_request(sample_weight=True)
        assert steps.score(TEXTS, wrong, sample_weight=np.arange(36)) == 1


@parametrize_with_checks([BootstrapVoting(keep=0.5, resamples=3)])
def test_bootstrap_voting_passes_the_estimator_checks(estimator, check):
    check(estimator)
