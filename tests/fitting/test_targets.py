"""A cell's value and weight count alike in every loss and metric."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn import metrics

import mlclf
from mlclf.data import label_matrix
from mlclf.data.targets import Targets, read_targets
from mlclf.evaluation.metrics import Tally
from mlclf.evaluation.uncertainty import intervals
from mlclf.fitting.losses import Loss
from mlclf.fitting.members.svm import fit_svms
from mlclf.fitting.mixing import calibrate
from mlclf.fitting.stages import SvmSettings

RANDOM = np.random.default_rng(0)
TRUTH, SCORES = RANDOM.random((200, 5)) < 0.3, RANDOM.random((200, 5))
HIDDEN, COPIES = RANDOM.random((200, 5)) < 0.3, RANDOM.integers(1, 4, 200)
X = sparse.csr_array(RANDOM.normal(size=(200, 20)).astype(np.float32) / 5)


def figures(targets, scores):
    tally = Tally(list("abcde"))
    tally.add(targets, scores > 0.6, scores)
    return tally.figures()


def test_a_row_of_weight_three_counts_as_three_rows():
    weighted, rows = read_targets(TRUTH, 200, row_weights=COPIES), np.arange(200).repeat(COPIES)
    repeated = Targets.of(TRUTH[rows])
    assert figures(weighted, SCORES) == pytest.approx(figures(repeated, SCORES[rows]))
    logits = (SCORES + TRUTH).astype(np.float32)
    one, other = calibrate([logits], weighted, False), calibrate([logits[rows]], repeated, False)
    np.testing.assert_allclose(
        one.probabilities([logits]), other.probabilities([logits]), atol=0.01
    )
    svms = (
        fit_svms(x, own, SvmSettings(cost=0.1), 0)
        for x, own in [(X, weighted), (X[rows], repeated)]
    )
    np.testing.assert_allclose(*(weights.toarray() for weights in svms), atol=0.03)


def test_a_cell_that_is_not_judged_counts_in_no_figure():
    targets = read_targets(np.where(HIDDEN, np.nan, TRUTH), 200)
    found, judged = figures(targets, SCORES), (TRUTH[~HIDDEN], SCORES[~HIDDEN] > 0.6)
    assert found == figures(targets, np.where(HIDDEN, 1 - SCORES, SCORES))
    assert found["micro_f1"] == pytest.approx(metrics.f1_score(*judged))
    assert found["hamming_loss"] == pytest.approx(metrics.hamming_loss(*judged))
    for name, (value, _, _) in intervals(targets, sparse.csr_array(SCORES > 0.6)).items():
        assert value == pytest.approx(found[name])


def test_an_svm_learns_each_label_from_its_judged_rows_alone():
    weights = fit_svms(
        X, read_targets(np.where(HIDDEN, np.nan, TRUTH), 200), SvmSettings(cost=0.1), 0
    )
    rows = np.flatnonzero(~HIDDEN[:, 2])
    alone = fit_svms(X[rows], Targets.of(TRUTH[rows]), SvmSettings(cost=0.1), 0)
    np.testing.assert_allclose(weights.toarray()[:, 2], alone.toarray()[:, 2], atol=0.03)


def test_soft_labels_ask_for_smaller_margins():
    x = sparse.csr_array(np.eye(3, dtype=np.float32))
    margins = fit_svms(x, Targets.of([[1], [0.75], [0]]), SvmSettings(cost=1e3), 0).toarray()
    np.testing.assert_allclose(margins[:, 0], [1, 0.5, -1], atol=0.01)


def test_a_networks_gradient_follows_the_values_and_the_weights():
    unjudged = sparse.csr_array(np.array([[False, False, True]]))
    targets = replace(Targets.of([[0.75, 0, 0]]), unjudged=unjudged, row_weights=np.float32([2]))
    logits = torch.zeros(1, 1, 3, requires_grad=True)
    Loss.of(targets, np.arange(1), exclusive=False)(logits).backward()
    assert logits.grad.ravel().tolist() == [-0.5, 1, 0]


def test_half_the_cells_unjudged_cost_far_less_than_half_of_them_wrong(
    train_data, test_data, small
):
    classes = train_data.classes
    truth, test = (label_matrix(d.labels, classes).toarray() for d in (train_data, test_data))
    hidden = np.random.default_rng(0).random(truth.shape) < 0.5
    unjudged, wrong = (
        mlclf.TextClassifier(**small).fit(train_data.texts, np.where(hidden, blank, truth))
        for blank in (np.nan, 0)
    )
    assert unjudged.score(test_data.texts, test) > wrong.score(test_data.texts, test) + 0.05


@pytest.mark.parametrize("weights", [[1, -1], [0, 0], [1, np.nan], [1]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(mlclf.InputError, match="weight"):
        mlclf.TextClassifier("linear").fit(["a", "b"], ["x", "y"], sample_weight=weights)
