import numpy as np
import pytest
from scipy import sparse, stats

from mlclf.data.targets import Targets
from mlclf.evaluation.metrics import Tally
from mlclf.evaluation.uncertainty import intervals, paired_test


def noisy(truth, share, seed):
    return truth ^ (np.random.default_rng(seed).random(truth.shape) < share)


def csr(truth, *answers):
    return Targets.of(truth), *map(sparse.csr_array, answers)


TRUTH = np.random.default_rng(0).random((400, 6)) < 0.25


def test_the_values_are_those_of_evaluate():
    chosen, tally = noisy(TRUTH, 0.1, 1), Tally(list("abcdef"))
    tally.add(Targets.of(TRUTH), chosen, chosen.astype(float))
    for name, (value, low, high) in intervals(*csr(TRUTH, chosen)).items():
        assert value == pytest.approx(tally.figures()[name])
        assert low < value < high


def test_the_interval_of_an_accuracy_is_the_binomial_one():
    truth = np.ones((3000, 1), bool)  # enough for the resamples to come in several blocks
    chosen = np.arange(3000)[:, None] < 2400
    _, *ends = intervals(*csr(truth, chosen))["subset_accuracy"]
    assert ends == pytest.approx(stats.binomtest(2400, 3000).proportion_ci(), abs=0.003)


def test_labels_with_one_text_do_not_drag_macro_f1_down():
    truth = np.eye(30, dtype=bool)
    assert intervals(*csr(truth, truth))["macro_f1"] == (1, 1, 1)


@pytest.mark.parametrize(("wins", "losses"), [(1, 0), (4, 0), (14, 6), (2, 20)])
def test_the_p_value_of_an_accuracy_is_that_of_the_sign_test(wins, losses):
    truth, first, second = np.ones((3, 200, 1), bool)
    first[:wins] = second[wins : wins + losses] = False
    difference, p_value = paired_test(*csr(truth, first, second))["subset_accuracy"]
    assert difference.value == pytest.approx((wins - losses) / 200)
    assert p_value == pytest.approx(stats.binomtest(wins, wins + losses).pvalue, abs=0.03)


def test_a_model_does_not_differ_from_itself():
    chosen = noisy(TRUTH, 0.1, 1)
    assert set(paired_test(*csr(TRUTH, chosen, chosen)).values()) == {((0, 0, 0), 1)}


def test_a_better_model_is_found_better():
    test = paired_test(*csr(TRUTH, noisy(TRUTH, 0.15, 1), noisy(TRUTH, 0.05, 2)))
    assert test["micro_f1"].difference.low > 0 > test["hamming_loss"].difference.high
    assert test["macro_f1"].p_value < 0.001
