import logging
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import mlclf
from mlclf import InputError, TextClassifier, make_classifier
from mlclf.data import label_matrix
from mlclf.fitting import pipeline
from mlclf.selection.terms import SelectionSettings
from mlclf.text.corpus import Corpus

TEXTS = [f"{word} number {n}" for n in range(15) for word in ("apple", "boat", "apple boat")]
MATRIX = np.array([[1, 0], [0, 1], [1, 1]] * 15)


@pytest.mark.parametrize(
    "labels",
    [
        [["a"], ["b"], ["a", "b"]] * 15,
        ["a", "b", "both"] * 15,
        np.array([7, 0, 30] * 15),
        pd.Series([True, False, True] * 15, index=range(100, 145)),
        MATRIX,
        MATRIX.tolist(),
        pd.DataFrame(MATRIX, columns=["x", "y"]),
        sparse.csr_matrix(MATRIX),
    ],
    ids=lambda labels: type(labels).__name__,
)
def test_answers_come_in_the_form_of_the_labels(labels, tmp_path):
    TextClassifier("linear").fit(TEXTS, labels).save(tmp_path)
    model = mlclf.load(tmp_path)
    answers = model.predict(TEXTS)
    if sparse.issparse(labels):
        answers, labels = answers.toarray(), labels.toarray()
    elif isinstance(answers, list):
        assert [sorted(names) for names in answers] == labels
        return
    assert np.array_equal(answers, labels)
    assert model.predict_proba(TEXTS).shape == (45, len(model.classes_))


def test_it_learns_the_sample(fitted, test_data):
    assert fitted.score(test_data.texts, test_data.labels) > 0.8


def test_it_holds_only_the_given_settings(fitted, small):
    assert fitted.get_params() == {"model": "text-cnnm", **small}
    copy = clone(fitted).set_params(dropout=0.1)
    assert copy.get_params() == {"model": "text-cnnm", **small, "dropout": 0.1}
    with pytest.raises(NotFittedError):
        copy.predict(["x"])


def test_it_pickles(fitted, test_data):
    copy = pickle.loads(pickle.dumps(fitted))
    assert np.array_equal(
        copy.predict_proba(test_data.texts), fitted.predict_proba(test_data.texts)
    )


def test_it_works_with_scikit_learns_tools(train_data):
    upper = FunctionTransformer(lambda texts: [text.upper() for text in texts])
    steps = make_pipeline(upper, TextClassifier(preset="fast"))
    truth = label_matrix(train_data.labels, train_data.classes).toarray().astype(int)
    folds = KFold(2, shuffle=True, random_state=0)
    assert cross_val_score(steps, train_data.texts, truth, cv=folds, scoring="f1_micro").min() > 0.6
    assert cross_val_score(steps, train_data.texts, train_data.labels, cv=folds).min() > 0.6
    grid = GridSearchCV(TextClassifier("linear"), {"cost": [0.5, 2]}, cv=3)
    assert grid.fit(TEXTS, ["a", "b", "c"] * 15).best_score_ > 0.9


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.text() | st.text("好退款快递 ab1，@-", max_size=60), min_size=1, max_size=5))
def test_a_texts_scores_do_not_depend_on_its_batch(fitted, texts):
    alone = np.concatenate([fitted.predict_proba([text]) for text in texts])
    assert np.allclose(fitted.predict_proba(texts), alone, atol=1e-5)


def test_long_inputs_are_answered_in_chunks_alike(fitted, test_data, monkeypatch):
    whole = fitted.answer(test_data.texts)
    monkeypatch.setattr("mlclf.inference.model.CHUNK_CHARACTERS", 100)
    assert np.allclose(fitted.answer(test_data.texts).scores, whole.scores, atol=1e-5)
    assert fitted.predict(test_data.texts) == whole.labels
    assert fitted.predict_proba([]).shape == (0, 10)


def test_it_can_be_called_from_threads(fitted, test_data):
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(fitted.predict, [test_data.texts] * 8))
    assert answers == [fitted.predict(test_data.texts)] * 8


def test_texts_with_no_known_token_are_kept_and_flagged(fitted):
    answers = fitted.answer(["", "，。！", "ꙮ龘", "退款"])
    assert answers.unknown.tolist() == [True, True, True, False]
    assert np.isfinite(answers.scores).all()


def test_the_user_is_told_how_many_texts_were_cut(caplog):
    with caplog.at_level(logging.INFO, "mlclf"):
        TextClassifier("linear", max_tokens=3).fit(TEXTS, MATRIX).predict(TEXTS)
    assert f"15 of {len(TEXTS)} texts were longer than max_tokens" in caplog.text


def test_an_unseen_label_is_named_and_counts_as_missed():
    model = TextClassifier("linear").fit(TEXTS, [["a"], ["b"], ["a", "b"]] * 15)
    figures = mlclf.evaluate(model, ["apple", "boat"], [["a"], ["b", "new"]])
    assert figures["unseen_labels"] == ["new"]
    assert figures["micro_recall"] == pytest.approx(2 / 3)
    assert model.score(["apple", "boat"], [["a"], ["b", "new"]]) == figures["micro_f1"]


def test_answers_are_empty_only_if_training_texts_had_no_label(small):
    labels = [["a"], [], ["a"]] * 15
    assert TextClassifier(**small).fit(TEXTS, labels).predict(["boat number"]) == [[]]
    assert all(TextClassifier(**small).fit(TEXTS, MATRIX).predict(["", "zebra"]).any(axis=1))


def test_many_rare_labels_do_not_collapse(small):
    texts = [f"topic{n} filler {k} of item" for n in range(150) for k in range(4)]
    labels = [[f"t{n}", f"g{n % 7}"] for n in range(150) for _ in range(4)]
    model = TextClassifier(**small).fit(texts, labels)
    assert model.score([f"topic{n} item" for n in range(150)], labels[::4]) > 0.9


@pytest.mark.parametrize("rows", [2, 3, 5, 33])
def test_tiny_files_train(rows, small):
    model = TextClassifier(**small).fit(
        TEXTS[:rows], ["a", "b", "c"] * (rows // 3) + ["a", "b"][: rows % 3]
    )
    assert np.isfinite(model.predict_proba(TEXTS)).all()


def test_dev_texts_are_never_trained_on_but_split_off_ones_are(small):
    dev = ["zebra apple", "zebra boat"], MATRIX[:2]
    assert TextClassifier(**small).fit(TEXTS, MATRIX, dev).answer(["zebra"]).unknown.all()
    own = [f"{text} only{n}" for n, text in enumerate(TEXTS)]
    model = TextClassifier(tokens="words", min_count=1, **small).fit(own, MATRIX)
    assert not model.answer([f"only{n}" for n in range(45)]).unknown.any()


def test_fitting_leaves_no_trace(small, tmp_path, monkeypatch):
    pytest.importorskip("gensim")
    monkeypatch.chdir(tmp_path)

    def state():
        numpy = np.random.get_state()[1].tobytes()  # noqa: NPY002
        return numpy, torch.get_rng_state().tolist(), logging.root.level, logging.root.handlers[:]

    before = state()
    TextClassifier(vectors="word2vec", segmenter="jieba", **small).fit(TEXTS, MATRIX)
    assert state() == before
    assert not list(tmp_path.iterdir())


def test_the_hash_seed_changes_nothing(tmp_path):
    from mlclf.data.sample import TRAIN

    pytest.importorskip("gensim")
    for seed in "12":
        options = ["--set=epochs=1", "--set=dim=8", "--set=vectors=word2vec", "--set=tokens=words"]
        command = [sys.executable, "-m", "mlclf", "train", TRAIN, "-o", tmp_path / seed, *options]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
    assert (tmp_path / "1/model.json").read_bytes() == (tmp_path / "2/model.json").read_bytes()


@pytest.mark.parametrize(
    ("texts", "labels", "settings", "message"),
    [
        ("one text", ["a"], {}, "list of texts"),
        (["a", None], ["a", "b"], {}, "Text 1 is None"),
        (TEXTS, ["a"], {}, "45 texts but labels for 1"),
        (TEXTS, [[]] * 45, {}, "No training text has a label"),
        (TEXTS, ["a"] * 45, {}, "nothing to learn"),
        (TEXTS, ["a", 1, "b"] * 15, {}, "mix numbers and names"),
        (TEXTS, MATRIX * 0.5, {}, "only 0 and 1"),
        (TEXTS, MATRIX, {"filter": 3}, "Did you mean 'filters'"),
        (TEXTS, MATRIX, {"epochs": 0}, "epochs=0"),
        (TEXTS, MATRIX, {"dropout": "nan"}, "dropout='nan'"),
        (TEXTS, MATRIX, {"min_labels": 3}, "min_labels=3"),
        (TEXTS, MATRIX, {"device": "abacus"}, "device 'abacus'"),
        (TEXTS, MATRIX, {"vectors": "missing.txt"}, "missing.txt"),
        (TEXTS, MATRIX, {"dim": 4096, "filters": 8192, "ensemble": 200}, "the limit is"),
    ],
)
def test_bad_input_names_its_cause(texts, labels, settings, message):
    with pytest.raises(InputError, match=message):
        make_classifier(**settings).fit(texts, labels)


def test_a_corpus_too_large_to_hold_trains_piece_by_piece(prepare, test_data, small, monkeypatch):
    monkeypatch.setattr("mlclf.text.corpus._MOST_CHARACTERS", 5000)
    held, resolved = prepare(max_tokens=18, **small)
    task = held.task
    vocabulary = task.vocabulary("chars", SelectionSettings())
    pieces = vocabulary.encode(task.train.corpus)
    assert len(task.sample.corpus) < len(task.train.corpus)
    monkeypatch.undo()
    whole = Corpus(task.train.corpus.texts, task.train.corpus.settings)
    assert all(map(np.array_equal, pieces, vocabulary.encode(whole)))
    assert task.train.corpus.count_cut() == whole.count_cut() > 0
    model = TextClassifier().adopt(pipeline.fit(held, resolved))
    assert model.score(test_data.texts, test_data.labels) > 0.7


@pytest.mark.parametrize("seed", range(3))
def test_a_handful_of_texts_still_tell_labels_apart(seed, small):
    texts = [
        f"{mood} {thing}"
        for mood in ("good", "great", "bad", "awful")
        for thing in ("movie", "film")
    ]
    model = TextClassifier(seed=seed, **small).fit(texts, ["up"] * 4 + ["down"] * 4)
    assert model.score(texts, ["up"] * 4 + ["down"] * 4) == 1


@pytest.mark.parametrize("first", [0, 160, 200])
def test_a_handful_of_texts_do_not_get_every_label(train_data, first):
    few = train_data.take(range(first, first + 20))
    assert TextClassifier("linear").fit(few.texts, few.labels).answer(few.texts).chosen.mean() < 0.4


def test_labels_are_matched_by_name_and_by_value():
    frame = pd.DataFrame(MATRIX, columns=["x", "y"])
    model = TextClassifier("linear").fit(TEXTS, frame)
    assert model.score(TEXTS, frame[["y", "x"]]) == 1
    assert TextClassifier("linear").fit(TEXTS, frame[["x"]]).classes_.tolist() == ["x"]
    with pytest.raises(InputError, match="label columns"):
        model.score(TEXTS, frame.rename(columns={"y": "z"}))
    for numbers in pd.Series([1, None, 2] * 15), pd.Series([1, None, 2] * 15, dtype="Int64"):
        assert TextClassifier("linear").fit(TEXTS, numbers).score(TEXTS, ["1", "", "2"] * 15) == 1
