import itertools
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import metrics as reference

from mlclf.data.targets import Targets
from mlclf.errors import InputError
from mlclf.evaluation.metrics import Tally, f1, jaccard

seeded = settings(max_examples=30, derandomize=True, database=None, deadline=None)


@st.composite
def answers(draw, max_labels=9):
    """Truth, decisions and scores. Scores take few values, so that ties are common."""
    shape = draw(st.integers(1, 8)), draw(st.integers(2, max_labels))
    flags = arrays(bool, shape)
    return draw(flags), draw(flags), draw(arrays(int, shape, elements=st.integers(0, 4))) / 4


def tally_of(truth, chosen, scores=None):
    truth, chosen = np.asarray(truth), np.asarray(chosen)
    tally = Tally([f"label {column}" for column in range(truth.shape[1])])
    tally.add(Targets.of(truth), chosen, chosen.astype(float) if scores is None else scores)
    return tally


def assert_equal_to_scikit_learn(truth, chosen, scores):
    expected = {
        "jaccard": reference.jaccard_score(truth, chosen, average="samples", zero_division=1),
        "hamming_loss": reference.hamming_loss(truth, chosen),
        "subset_accuracy": reference.accuracy_score(truth, chosen),
        "ndcg_at_5": reference.ndcg_score(truth, scores, k=5),
        "label_ranking_average_precision": reference.label_ranking_average_precision_score(
            truth, scores
        ),
        "ranking_loss": reference.label_ranking_loss(truth, scores),
        "coverage_error": reference.coverage_error(truth, scores),
    }
    for average, undefined in (("micro", np.nan), ("macro", 0)):
        values = reference.precision_recall_fscore_support(
            truth, chosen, average=average, zero_division=undefined
        )
        for name, value in zip(("precision", "recall", "f1"), values, strict=False):
            expected[f"{average}_{name}"] = None if np.isnan(value) else value
    figures = tally_of(truth, chosen, scores).figures()
    assert {name: figures[name] for name in expected} == pytest.approx(expected)


@seeded
@given(answers())
def test_figures_equal_scikit_learn(case):
    assert_equal_to_scikit_learn(*case)


def test_figures_equal_scikit_learn_with_a_thousand_labels():
    random = np.random.default_rng(0)
    truth = random.random((100, 1000)) < 0.004
    scores = (random.random(truth.shape) + 0.5 * truth).round(3).astype(np.float32)
    assert_equal_to_scikit_learn(truth, scores > 0.995, scores)


@seeded
@given(answers())
def test_per_label_figures_equal_scikit_learn(case):
    truth, chosen, _ = case
    rows = tally_of(*case).per_label()
    expected = reference.precision_recall_fscore_support(truth, chosen, zero_division=np.nan)
    for name, values in zip(("precision", "recall", "f1", "support"), expected, strict=True):
        np.testing.assert_allclose(np.array([row[name] for row in rows], dtype=float), values)
    assert [row["predicted"] for row in rows] == chosen.sum(axis=0).tolist()


@seeded
@given(answers(max_labels=6))
def test_precision_at_k_is_the_mean_over_all_orders_of_tied_labels(case):
    truth, _, scores = case
    orders = np.array(list(itertools.permutations(range(truth.shape[1]))))
    ranking = np.argsort(-scores[:, orders], kind="stable")
    ranked_truth = np.take_along_axis(truth[:, orders], ranking, axis=-1)
    figures = tally_of(*case).figures()
    for k in (1, 3, 5):
        expected = ranked_truth[..., :k].sum(axis=-1).mean() / k
        assert figures[f"precision_at_{k}"] == pytest.approx(expected)


@seeded
@given(answers(), st.integers(0, 8))
def test_chunks_add_up_to_the_whole(case, cut):
    whole = tally_of(*case)
    chunked = tally_of(*(array[:cut] for array in case))
    truth, *answers = (array[cut:] for array in case)
    chunked.add(Targets.of(truth), *answers)
    assert chunked.figures() == pytest.approx(whole.figures())
    assert chunked.per_label() == whole.per_label()


def test_an_answer_that_is_wrong_everywhere_has_f1_zero():
    figures = tally_of([[1, 0, 0]], [[0, 1, 1]]).figures()
    assert (figures["micro_f1"], figures["macro_f1"], figures["hamming_loss"]) == (0, 0, 1)


def test_a_label_that_the_model_never_saw_counts_as_missed():
    tally = tally_of([[1, 1]], [[1, 0]])
    assert tally.figures()["micro_recall"] == 0.5
    assert tally.per_label()[1] == {
        "label": "label 1",
        "support": 1,
        "predicted": 0,
        "precision": None,
        "recall": 0,
        "f1": 0,
    }


def test_undefined_figures_are_null_in_json():
    tally = tally_of([[0, 0]], [[0, 0]])
    figures, labels = json.loads(json.dumps([tally.figures(), tally.per_label()], allow_nan=False))
    assert (figures["jaccard"], figures["macro_f1"], figures["micro_f1"]) == (1, 0, None)
    assert labels[0]["f1"] is None
    assert Tally(["a"]).figures() == dict.fromkeys(figures)


def test_formulas_broadcast_over_counts():
    hits, true, predicted = np.array([[0, 0], [0, 100]], dtype=np.uint8), [0, 200], [0, 100]
    np.testing.assert_allclose(f1(hits, true, predicted), [[0, 0], [0, 2 / 3]])
    np.testing.assert_allclose(jaccard(hits, true, predicted), [[1, 0], [1, 0.5]])


@pytest.mark.parametrize(
    ("scores", "message"), [([[0.5]], r"must each be \[texts, 2\]"), ([[0.5, np.nan]], "NaN")]
)
def test_unusable_scores_are_refused(scores, message):
    with pytest.raises(InputError, match=message):
        tally_of([[1, 0]], [[1, 0]], np.array(scores))
