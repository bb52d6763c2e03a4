"""Public files as their owners ship them, from the folder that MLCLF_DATA names."""

import os
from pathlib import Path

import pytest

from mlclf.data import ReadOptions, read_dataset

pytestmark = pytest.mark.skipif("MLCLF_DATA" not in os.environ, reason="needs MLCLF_DATA")


@pytest.mark.parametrize(
    ("name", "names", "counts", "first"),
    [
        ("thucnews_dev.txt", "class.txt", (200, 10, 200), "game"),
        ("thucnews_label_first.txt", None, (200, 10, 200), "stocks"),
        ("cooking.stackexchange.txt", None, (200, 223, 469), "sauce cheese"),
        ("duee_test.csv", None, (200, 24, 215), "组织关系-裁员"),
        ("robotics.csv", None, (200, 135, 491), "soccer control"),
        ("jigsaw_train.csv", None, (200, 6, 51), ""),
        ("goemotions_dev.tsv", "goemotions_labels.txt", (200, 26, 239), "neutral"),
        ("tnews_dev.json", None, (200, 15, 200), "news_entertainment"),
        ("sentihood_dev.json", None, (200, 12, 155), "shopping"),
        ("acsa_pairs.json", None, (160, 5, 200), "food"),
        ("reviews_gbk.txt", None, (200, 2, 200), "1"),
        ("libmultilabel_made.txt", None, (200, 45, 254), "trade"),
    ],
)
def test_native_layouts(monkeypatch, name, names, counts, first):
    monkeypatch.chdir(Path(os.environ["MLCLF_DATA"]) / "native")
    data = read_dataset(name, ReadOptions(label_names=names))
    assert (len(data), len(data.classes), sum(map(len, data.labels))) == counts
    assert data.labels[0] == tuple(first.split())
