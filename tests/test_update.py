"""Updating a model, with its old rows and without them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mlclf
from mlclf import InputError, TextClassifier
from mlclf.data import Dataset, write_rows
from mlclf.data.taxonomy import Taxonomy
from mlclf.inference import storage

WORDS = ["please", "help", "order", "today", "thanks", "again", "why", "hello", "the", "my"]
OLD = ["late", "refund", "broken"]


def rows(topics, count, seed, most=2):
    """Each label has a word of its own: its name, unless a pair gives another."""
    random, data = np.random.default_rng(seed), Dataset([], [])
    pairs = [(topic, topic) if isinstance(topic, str) else topic for topic in topics]
    for _ in range(count):
        own = [pairs[n] for n in random.permutation(len(pairs))[: random.integers(1, most + 1)]]
        words = [*random.choice(WORDS, 6), *(word for _, word in own)]
        data.texts.append(" ".join(random.permutation(words)))
        data.labels.append(tuple(dict.fromkeys(label for label, _ in own)))
    return data


def f1s(model, data):
    return {row["label"]: row["f1"] for row in mlclf.evaluate(model, data)["per_label"]}


OLD_ROWS, NEW_ROWS = rows(OLD, 150, 0), rows([*OLD, "invoice"], 80, 1)
TEST = rows([*OLD, "invoice"], 100, 2)


@pytest.fixture(scope="module")
def old():
    return TextClassifier("linear", cost=2).fit(OLD_ROWS)


def test_a_network_gains_a_label_and_explains_it(small, tmp_path):
    before = TextClassifier(**small).fit(OLD_ROWS)
    mlclf.update(before, NEW_ROWS).save(tmp_path)
    after = mlclf.load(tmp_path)
    assert min(f1s(after, TEST).values()) > 0.95
    assert after.get_params().items() >= small.items() and len(before.classes_) == 3
    assert after.model_.trained_on(OLD_ROWS.texts + NEW_ROWS.texts).all()
    (explanation,) = mlclf.explain(after, ["why invoice late"], [["invoice", "late"]])
    assert [reason.spans[0].text for reason in explanation.reasons] == ["invoice", "late"]


def test_new_rows_teach_an_old_label_a_new_word_and_others_are_not_forgotten(old):
    after = mlclf.update(old, rows([("late", "delayed"), "refund"], 60, 3))
    assert min(f1s(after, rows([("late", "delayed"), *OLD], 100, 4)).values()) > 0.95


@pytest.mark.parametrize("count", [2, 3, 8])
def test_a_few_rows_do_no_harm(old, count):
    after = mlclf.update(old, rows(OLD, count, 11))
    assert min(f1s(after, rows(OLD, 100, 4)).values()) > 0.95


@pytest.mark.parametrize("as_frame", [False, True])
def test_rows_that_judge_only_the_new_label_leave_the_old_ones(old, as_frame):
    labels = [own.count("invoice") * ["invoice"] for own in NEW_ROWS.labels]
    frame = pd.DataFrame({"invoice": list(map(len, labels))})
    after = mlclf.update(old, NEW_ROWS.texts, frame if as_frame else labels)
    assert min(f1s(after, TEST).values()) > 0.9


@pytest.mark.parametrize("most", [1, 2])
def test_a_model_of_single_labels_stays_so_unless_the_rows_have_several(most):
    data = rows(OLD, 150, 0, most=1)
    before = TextClassifier("linear").fit(data.texts, [name for (name,) in data.labels])
    after = mlclf.update(before, rows([*OLD, "invoice"], 100, 1, most))
    assert min(f1s(after, rows([*OLD, "invoice"], 100, 2, most)).values()) > 0.9
    assert isinstance(after.predict(["invoice"])[0], str if most == 1 else list)


def test_a_new_labels_rate_in_its_own_rows_is_not_expected_of_later_texts(old, tmp_path):
    mlclf.update(old, rows([*OLD, "invoice", "invoice"], 120, 1)).save(tmp_path)
    found = mlclf.drift(mlclf.load(tmp_path), rows(OLD, 300, 6).texts)
    assert found.labels["invoice"].usual is None and not found.labels["invoice"].alarm
    assert (
        mlclf.drift(mlclf.update(old, NEW_ROWS, dev=TEST), TEST.texts).labels["invoice"].usual > 0.2
    )


def test_validation_texts_from_before_a_new_label_do_not_judge_it(old):
    stale = Dataset(TEST.texts, [tuple(set(own) - {"invoice"}) for own in TEST.labels])
    assert f1s(mlclf.update(old, NEW_ROWS, dev=stale), TEST)["invoice"] > 0.95


def test_a_file_of_unlabelled_texts_may_be_gone(small, tmp_path):
    write_rows(pool := tmp_path / "pool.csv", [{"text": text} for text in TEST.texts[:10]])
    before = TextClassifier(**small, unlabelled=pool).fit(OLD_ROWS)
    pool.unlink()
    assert "invoice" in mlclf.update(before, Dataset.concatenate([OLD_ROWS, NEW_ROWS])).classes_


def test_with_the_old_rows_it_trains_anew_and_they_do_not_judge_the_new_label():
    both = rows([*OLD, "invoice"], 150, 5)
    silent = Dataset(both.texts, [tuple(set(own) - {"invoice"}) for own in both.labels])
    before = TextClassifier("linear").fit(silent)
    after = mlclf.update(before, Dataset.concatenate([silent, NEW_ROWS]), cost=1)
    assert [scorer.kind for scorer in after.model_.scorers] == ["tfidf"]
    assert f1s(after, TEST)["invoice"] > 0.95


def test_repeated_updates_keep_their_labels_and_add_no_member(old):
    model, sizes, added = old, [], ["invoice", "size", "coupon"]
    for seed, name in enumerate([*added, "late", "late", "late"], 10):
        model = mlclf.update(model, rows([*OLD, name], 60, seed))
        sizes.append(storage.size(model.model_, []))
    assert len(model.model_.scorers) == 2 and sizes[-1] < 1.1 * sizes[2]
    assert min(f1s(model, rows([*OLD, *added], 100, 9)).values()) > 0.9


@pytest.mark.parametrize(("count", "with_old"), [(40, False), (250, False), (80, True)])
def test_the_precision_for_review_is_kept(count, with_old):
    before = TextClassifier("linear").fit(OLD_ROWS)
    mlclf.retune(before, rows(OLD, 100, 6), min_precision=0.9)
    later = rows([*OLD, "invoice"], count, 7)
    after = mlclf.update(before, Dataset.concatenate([OLD_ROWS] * with_old + [later]))
    figures = mlclf.evaluate(after, TEST)
    assert after.model_.review.min_precision == 0.9 and after.model_.review != before.model_.review
    assert figures["answered_precision"] >= 0.9 and figures["answered_share"] > 0.3


def test_a_new_taxonomy_renames_labels_and_gives_them_parents(old):
    names = ["delay", "money", "refund", "invoice"]
    parents = {"refund": "money", "invoice": "money"}
    taxonomy = Taxonomy(names, parents=parents, aliases={"late": "delay"})
    after = mlclf.update(old, NEW_ROWS, taxonomy=taxonomy)
    answers = mlclf.update(after, rows(OLD, 30, 8)).predict(["why late", "my invoice"])
    assert list(map(sorted, answers)) == [["delay"], ["invoice", "money"]]


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (rows(["invoice"], 20, 0, most=1), {}, "No row is without the new label 'invoice'"),
        (NEW_ROWS, {"tokens": "chars"}, "trained anew for tokens=chars"),
        (NEW_ROWS, {"taxonomy": Taxonomy(["late"], aliases={"broken": "late"})}, "merging"),
        (Dataset([], []), {}, "needs some labelled texts"),
    ],
)
def test_what_needs_the_old_rows_is_refused(old, data, settings, message):
    with pytest.raises(InputError, match=message):
        mlclf.update(old, data, **settings)


def test_a_model_of_format_1_is_updated_twice_by_the_command(mlclf_cli, tmp_path):
    released = Path(__file__).parent / "released" / "format-1"
    expected = json.loads((released / "expected.json").read_text(encoding="utf-8"))
    data, file, model = rows(["late", "coupon"], 60, 0), tmp_path / "new.csv", tmp_path / "m"
    pairs = zip(data.texts, data.labels, strict=True)
    write_rows(file, [{"text": text, "coupon": int("coupon" in own)} for text, own in pairs])
    for source in released, model:
        assert mlclf_cli("train", file, "--from", source, "-o", model)[0] == 0
    *kept, new = mlclf.load(model).predict([*expected["texts"][:4], "my coupon"])
    assert kept == expected["labels"][:4] and "coupon" in new


def test_a_column_is_kept_and_can_decide_a_new_label():
    def with_shop(data, shops):
        return Dataset(
            data.texts, data.labels, features={"shop": shops * (len(data) // len(shops))}
        )

    before = TextClassifier("linear").fit(with_shop(OLD_ROWS, ["a", "b"]))
    for shop in "c", "d":
        later = with_shop(rows(OLD, 60, ord(shop)), ["a", "b", shop])
        later.labels[2::3] = [(*own, f"shop {shop}") for own in later.labels[2::3]]
        before = mlclf.update(before, later)
    answers = before.predict(
        [{"text": "why is my order late again today", "shop": shop} for shop in "acd"]
    )
    assert list(map(sorted, answers)) == [["late"], ["late", "shop c"], ["late", "shop d"]]


def test_single_names_stay_so_until_a_row_has_two():
    texts = [f"{word} {n}" for n in range(30) for word in ("tennis", "golf")]
    names, later = ["sport##tennis", "sport##golf"] * 30, [f"{text} again" for text in texts]
    model = TextClassifier("linear").fit(texts, names)
    assert mlclf.update(model, later, names).predict(texts).tolist() == names
    both = mlclf.update(model, [*later, "tennis golf"], [*([name] for name in names), names[:2]])
    assert set(both.predict(texts)[0]) == {"sport", "sport##tennis"}
