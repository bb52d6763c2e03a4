"""Learning from the labels' names, and from unlabelled texts."""

import json

import numpy as np
import pytest

import mlclf
from mlclf.data import Dataset
from mlclf.data.taxonomy import Taxonomy
from mlclf.errors import InputError

TOPICS = ["fruit", "metal", "river", "music"]


@pytest.mark.parametrize("unlabelled", [0, 300])
def test_names_alone_make_a_model(make, rows, unlabelled):
    classifier = make(taxonomy=TOPICS).fit(Dataset([], [], rows(unlabelled, seed=0)[0]))
    assert classifier.score(*rows(200, seed=1)) > 0.85
    assert not classifier.model_.calibrated


def test_a_description_speaks_for_a_name_that_says_nothing(make, rows):
    codes = {topic: str(code) for code, topic in enumerate(TOPICS)}
    taxonomy = Taxonomy(list(codes.values()), {code: topic for topic, code in codes.items()})
    texts, labels = rows(100, seed=1)
    labels = [[codes[name] for name in own] for own in labels]
    assert make(taxonomy=taxonomy).fit([]).score(texts, labels) > 0.85
    with pytest.raises(InputError, match="'0' has no row, and no words"):
        make(taxonomy=list(codes.values())).fit([])


def test_the_commands_work_with_no_rows(mlclf_cli, checkpoint, rows, tmp_path):
    names, pool, model = tmp_path / "labels.txt", tmp_path / "pool.txt", tmp_path / "model"
    names.write_text("\n".join(TOPICS))
    pool.write_text("\n".join(rows(150, seed=0)[0]))
    train = "train", "--taxonomy", names, "--unlabelled", pool, "-o", model
    code, _, notes = mlclf_cli(*train, "--set", f"pretrained={checkpoint}")
    assert (code, "not calibrated" in notes) == (0, True)
    word = next(own for own in rows(1, 0, ["river"] * 2)[0][0].split() if own.startswith("w"))
    _, out, notes = mlclf_cli("predict", model, "--text", f"filler1 {word}")
    assert (json.loads(out)["labels"], "not calibrated" in notes) == (["river"], True)
    assert word in mlclf_cli("explain", model, "--text", f"filler1 {word}")[1]

    for arguments, message in [
        (train, "Cannot download"),
        ((*train, "--set", "pretrained=none"), "needs an encoder"),
        (("train", "-o", model), "--taxonomy"),
    ]:
        code, _, notes = mlclf_cli(*arguments)
        assert (code, message in notes) == (2, True)


def test_thresholds_of_a_model_from_names_can_be_tuned(make, rows):
    classifier = make(taxonomy=TOPICS, max_labels=1).fit([])
    test = rows(200, seed=1)
    before = classifier.score(*test)
    mlclf.retune(classifier, *rows(100, seed=2), max_labels=4)
    assert classifier.score(*test) > before + 0.02


def test_a_label_that_no_row_has_is_predicted(make, rows):
    classifier = make(taxonomy=TOPICS, folds=5).fit(*rows(100, seed=0, topics=TOPICS[:3]))
    figures = mlclf.evaluate(classifier, *rows(300, seed=1))
    assert figures["per_label"][3]["f1"] > 0.7
    assert figures["micro_f1"] > 0.85


def test_unlabelled_texts_teach_a_model_that_needs_no_encoder(make, rows):
    (texts, labels), pool, test = rows(60, seed=0), rows(3000, seed=2)[0], rows(200, seed=1)
    sheet = Dataset(texts, labels, pool)
    student = make(min_gain=1, ensemble=0, folds=5).fit(sheet)
    assert "pretrained" not in {scorer.kind for scorer in student.model_.scorers}
    assert student.score(*test) > 0.8
    assert make(min_gain=1, ensemble=0, teach=False).fit(sheet).score(*test) < 0.55
    assert student.model_.trained_on([texts[0], pool[0]]).tolist() == [True, False]


def test_the_estimate_of_a_student_owes_nothing_to_its_held_out_rows(make, rows):
    """With labels drawn at random, only a leak through the teacher could score above chance."""
    texts = rows(100, seed=0)[0]
    labels = np.random.default_rng(0).choice(["a", "b", "c", "d"], len(texts)).tolist()
    near_copies = [f"{text} filler{i}" for text in texts for i in range(3)]
    sheet = Dataset(texts, [(own,) for own in labels], near_copies)
    assert make(folds=5, ensemble=0, min_gain=1).fit(sheet).model_.estimate < 0.45


def test_labelling_starts_from_names(make, rows):
    texts, labels = rows(300, seed=0)
    classifier = make(taxonomy=TOPICS).fit(Dataset([], [], texts))
    picks = mlclf.suggest(classifier, texts, 12)
    assert {name for pick in picks for name in labels[pick.row]} == set(TOPICS)
    assert not mlclf.drift(classifier, rows(200, seed=1)[0]).retrain
    assert mlclf.drift(classifier, rows(200, seed=1, topics=["river"] * 2)[0]).retrain
