from types import SimpleNamespace

import numpy as np
import pytest

from mlclf.data import Dataset
from mlclf.data.examples import Examples
from mlclf.fitting import pipeline, validation


def test_a_small_file_scores_every_row_out_of_fold(train_data):
    few = train_data.take(range(100))
    held, _ = pipeline.prepare("linear", {}, Examples.of(few))
    assert sorted(held.held_out.corpus.texts) == sorted(few.texts)
    for task, (corpus, _) in held.folds:
        assert sorted([*task.train.corpus.texts, *corpus.texts]) == sorted(few.texts)
        assert task.stopping is None


def test_the_texts_of_the_printed_figure_choose_no_epoch(prepare):
    held, _ = prepare()
    (rows,), chose = held.untouched, held.folds[0].task.stopping.corpus.texts
    scored = held.held_out.corpus.take(rows).texts
    assert sorted([*chose, *scored]) == sorted(held.held_out.corpus.texts)
    assert not set(chose) & set(scored)


@pytest.mark.parametrize("folds", [1, 5])
def test_the_texts_of_the_printed_figure_choose_no_mix(prepare, folds):
    """One member is right on just the texts that are scored, so only a peek would trust it."""
    held, settings = prepare("linear", folds=folds)
    right, scored = 8 * held.held_out.targets.values.toarray() - 4, held.untouched[0]
    held.untouched = [scored]
    wrong = np.random.default_rng(0).permutation(right)
    here, elsewhere = wrong.copy(), right.copy()
    here[scored], elsewhere[scored] = right[scored], wrong[scored]
    members = [
        pipeline.Member(None, SimpleNamespace(slow=False), logits, 0)
        for logits in (here, elsewhere)
    ]
    assert pipeline.estimate(members, held, settings) < 0.4
    assert pipeline.assemble(members, held, settings).validation_score > 0.6


@pytest.mark.parametrize("folds", [1, 5])
def test_texts_that_read_the_same_stay_on_one_side(folds):
    forms = "Order {} 發票 call 13812345678", "ｏｒｄｅｒ {} 发票 CALL 13900001111"
    texts = [form.format(n) for n in range(40) for form in forms]
    data = Dataset(texts, [("ab"[n // 2 % 2],) for n in range(80)])
    held, _ = pipeline.prepare("linear", {"folds": folds}, Examples.of(data))
    parts = [[texts.index(text) for text in fold.held_out.corpus.texts] for fold in held.folds]
    for rows in *parts, *validation.folds_of(data, 3, seed=0):
        assert {row ^ 1 for row in rows} == set(rows)


def test_a_sample_of_a_periodic_file_has_every_class(monkeypatch):
    monkeypatch.setattr("mlclf.text.corpus._MOST_CHARACTERS", 2000)
    texts = [f"{word} {n:03}" for n in range(200) for word in ("apple", "boats")]
    held, _ = pipeline.prepare("linear", {}, Examples.of(texts, ["a", "b"] * 200))
    assert len(held.task.sample.corpus) == 200
    assert held.task.sample.targets.truth.sum(axis=0).min() > 70
