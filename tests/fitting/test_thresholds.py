import numpy as np
import pytest
from scipy import special
from sklearn import metrics

from mlclf import InputError
from mlclf.data.targets import Targets
from mlclf.evaluation.metrics import score
from mlclf.fitting import thresholds as tuning
from mlclf.fitting.mixing import calibrate
from mlclf.fitting.review import least_confidence
from mlclf.inference.decisions import DecisionSettings, Rule, confidence

CLASSES = list("abcdefgh")


@pytest.fixture(scope="module")
def calibrated():
    """Probabilities, and labels drawn from them."""
    random = np.random.default_rng(0)
    scores = special.expit(random.normal(np.linspace(-1, -5, 8), 2, (4000, 8))).astype(np.float32)
    return scores, random.random(scores.shape) < scores


def tune(calibrated, label_counts=(0, 5), **settings):
    scores, truth = calibrated
    return tuning.tune(
        scores, Targets.of(truth, CLASSES), DecisionSettings(**settings), label_counts
    )


@pytest.mark.parametrize(
    ("metric", "reference"),
    [
        ("micro_f1", lambda *pair: metrics.f1_score(*pair, average="micro")),
        ("macro_f1", lambda *pair: metrics.f1_score(*pair, average="macro")),
        ("jaccard", lambda *pair: metrics.jaccard_score(*pair, average="samples", zero_division=1)),
        ("hamming_loss", lambda *pair: 1 - metrics.hamming_loss(*pair)),
        ("subset_accuracy", metrics.accuracy_score),
    ],
)
def test_tuning_comes_close_to_the_best_threshold(calibrated, metric, reference):
    scores, truth = calibrated
    chosen = tune(calibrated, metric=metric).choose(scores)
    assert score(metric, Targets.of(truth), chosen) == pytest.approx(reference(truth, chosen))
    best = max(score(metric, Targets.of(truth), scores > t) for t in np.linspace(0.1, 0.9, 17))
    assert reference(truth, chosen) > best - 0.005


def test_a_label_without_validation_texts_keeps_the_shared_threshold(calibrated):
    scores, truth = calibrated
    truth = truth & (np.arange(8) < 6)
    thresholds = tune((scores, truth), metric="macro_f1").thresholds
    assert thresholds[6] == thresholds[7]
    assert len(set(thresholds)) > 2


@pytest.mark.parametrize(
    ("label_counts", "settings", "expected"),
    [
        ((0, 5), {}, 0),
        ((1, 5), {}, 1),
        ((1, 5), {"min_labels": 0}, 0),
        ((1, 1), {"min_labels": 2}, 2),
    ],
)
def test_the_fewest_labels_follow_the_training_texts(calibrated, label_counts, settings, expected):
    assert tune(calibrated, label_counts, **settings).choose(calibrated[0]).sum(1).min() == expected


def test_the_most_labels_are_the_likeliest():
    rule = Rule(np.full(3, 0.5), least=0, most=2)
    assert rule.choose(np.array([[0.6, 0.9, 0.8]])).tolist() == [[False, True, True]]


@pytest.mark.parametrize("label_counts", [(0, 5), (1, 1)])
def test_a_weighted_label_is_given_more_often(calibrated, label_counts):
    plain, weighted = (
        tune(calibrated, label_counts, label_weights=weights).choose(calibrated[0]).sum(axis=0)
        for weights in (None, {"c": 5})
    )
    assert weighted[2] > 1.3 * plain[2]
    with pytest.raises(InputError, match="Unknown label 'z'"):
        tune(calibrated, label_weights={"z": 2})


def test_review_keeps_its_precision_on_new_texts(calibrated):
    (seen, new), (seen_truth, new_truth) = (np.split(array, 2) for array in calibrated)
    rule = tune(calibrated, (1, 5))
    texts, labels = np.nonzero(chosen := rule.choose(seen))
    sure, right = confidence(seen, chosen)[texts], seen_truth[texts, labels]
    below = least_confidence(sure, right, np.ones(len(texts)), 0.9)
    answered = confidence(new, chosen := rule.choose(new)) >= below
    assert 0.05 < answered.mean() < 0.9
    assert (chosen & new_truth)[answered].sum() / chosen[answered].sum() > 0.89


def test_calibration_recovers_probabilities_and_ignores_noise(calibrated):
    scores, truth = calibrated
    noise = np.random.default_rng(1).normal(size=scores.shape).astype(np.float32)
    logits = [special.logit(scores) * 0.1 + 3, noise]
    assert (
        np.abs(calibrate(logits, Targets.of(truth), False).probabilities(logits) - scores).mean()
        < 0.015
    )
