"""Updating a model that holds an encoder."""

import numpy as np

import mlclf

TOPICS = ["fruit", "metal", "river", "music"]


def test_a_cascade_gains_a_label_on_both_of_its_routes(cascaded, rows, tmp_path):
    def with_flag(count, seed):
        texts, labels = rows(count, seed)
        return texts, [
            own + ["flag"] * ("filler1 " in f"{t} ") for t, own in zip(texts, labels, strict=True)
        ]

    mlclf.update(cascaded, *with_flag(200, 5)).save(tmp_path)
    updated, (texts, labels) = mlclf.load(tmp_path), with_flag(300, 6)
    right = np.array(
        [
            ("flag" in a) == ("flag" in b)
            for a, b in zip(updated.predict(texts), labels, strict=True)
        ]
    )
    for routed, _ in updated.model_.routes(updated.model_.read(texts)):
        assert len(routed) > 20 and right[routed].mean() > 0.95


def test_a_model_made_from_names_is_trained_on_its_first_rows(make, rows):
    updated = mlclf.update(make(taxonomy=TOPICS).fit([], []), *rows(60, 0, TOPICS[:3]))
    assert updated.model_.calibrated and updated.classes_.tolist() == TOPICS
