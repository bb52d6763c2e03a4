import json
from collections import Counter

import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from mlclf.data import sample


def columns(path):
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    return [row["text"] for row in rows], [row["labels"] for row in rows]


@pytest.mark.parametrize("path", [sample.TRAIN, sample.TEST], ids=["train", "test"])
def test_ten_labels_overlap_and_every_message_has_one(path):
    _, labels = columns(path)
    counts = Counter(name for names in labels for name in names)
    assert len(counts) == 10
    assert min(counts.values()) >= 15
    assert {len(names) for names in labels} == {1, 2, 3}
    assert counts.total() / len(labels) == pytest.approx(1.6, abs=0.1)


def test_training_never_sees_the_wording_of_other_messages():
    seen = columns(sample.TRAIN)[0]
    unseen = [*columns(sample.TEST)[0], *sample.NEW_TEXTS]
    assert len({*seen, *unseen}) == len(seen) + len(unseen)
    pairs = CountVectorizer(analyzer="char", ngram_range=(2, 2)).fit(seen + unseen)
    assert cosine_similarity(pairs.transform(unseen), pairs.transform(seen)).max() < 0.5


def test_the_sample_is_learnable_but_not_trivial():
    texts, labels = columns(sample.TRAIN)
    test_texts, test_labels = columns(sample.TEST)
    binarizer = MultiLabelBinarizer()
    model = make_pipeline(
        TfidfVectorizer(analyzer="char", ngram_range=(1, 2)),
        OneVsRestClassifier(LinearSVC(random_state=0)),
    ).fit(texts, binarizer.fit_transform(labels))
    score = f1_score(binarizer.transform(test_labels), model.predict(test_texts), average="micro")
    assert 0.75 < score < 0.88
