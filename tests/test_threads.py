import os
import subprocess
import sys
import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest

import mlclf
from mlclf import threads
from mlclf.inference import model
from mlclf.kernels import batches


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


def test_a_ctrl_c_that_numba_wraps_is_still_one(monkeypatch):
    def wrapped(*_):
        raise SystemError from KeyboardInterrupt()

    monkeypatch.setattr(batches.factorize, "compiled", wrapped)
    with pytest.raises(KeyboardInterrupt):
        batches.factorize(np.zeros(1, np.int32))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it has no fork")
def test_a_fork_predicts_after_its_parent_has_used_two_threads():
    code = """
import os, sys, mlclf
texts = [f"{word} day {n}" for n in range(20) for word in ("good", "bad")]
labels = [["a"], ["b"]] * 20
model = mlclf.make_classifier("linear").fit(texts, labels)
if child := os.fork():
    sys.exit(os.waitpid(child, 0)[1] != 0)
os._exit(model.predict(texts) != labels)
"""
    two = os.environ | {"OMP_NUM_THREADS": "2", "NUMBA_NUM_THREADS": "2"}
    assert subprocess.run([sys.executable, "-c", code], env=two, timeout=120).returncode == 0
