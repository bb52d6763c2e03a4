import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest

import mlclf
from mlclf import threads
from mlclf.inference import model


@pytest.fixture
def cores(monkeypatch):
    return lambda count: monkeypatch.setattr(threads, "_chosen_count", lambda: count)


def test_jobs_run_at_once_and_their_results_keep_their_order(cores):
    cores(2)
    meeting = threading.Barrier(2, timeout=30)

    def job(name):
        share = threads.thread_count()
        meeting.wait()
        return name, share

    assert threads.side_by_side([lambda: job("a"), lambda: job("b")]) == [("a", 1), ("b", 1)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_job_that_fails_ends_the_others(cores, order):
    cores(2)
    started, ended = threading.Event(), []

    def endless():
        started.set()
        with pytest.raises(CancelledError):
            while not threading.Event().wait(0.01):
                threads.apply_to_this_thread()
        ended.append(True)
        raise CancelledError

    def failing():
        started.wait()
        raise ValueError("its own reason")

    with pytest.raises(ValueError, match="its own reason"):
        threads.side_by_side([failing, endless][::order])
    assert ended


def test_the_number_of_cores_changes_no_model_and_no_answer(
    cores, train_data, test_data, small, monkeypatch
):
    monkeypatch.setattr(model, "_CHARACTERS_A_THREAD", 100)
    answers = []
    for count in 1, 3:
        cores(count)
        classifier = mlclf.TextClassifier(**small).fit(train_data.texts, train_data.labels)
        answers.append(classifier.answer(test_data.texts))
    np.testing.assert_allclose(answers[0].scores, answers[1].scores, atol=1e-5)
    assert answers[0].labels == answers[1].labels
