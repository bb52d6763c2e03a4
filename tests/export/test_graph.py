"""The graph against the NumPy and torch code that it stands for."""

import numpy as np
import onnx
import pytest
import torch
from onnxruntime import InferenceSession
from tokenizers import Tokenizer

import mlclf
from mlclf.data.examples import Examples
from mlclf.data.taxonomy import Taxonomy
from mlclf.export import deciding, lessons, linear_part, rules, student
from mlclf.export.builder import BOOL, FLOAT, Builder
from mlclf.export.graph import Readings, measure
from mlclf.export.tokenizer import Pieces
from mlclf.inference.baseline import quantiles, rank
from mlclf.inference.calibration import Calibration
from mlclf.inference.decisions import Review, Rule
from mlclf.networks import feeds
from mlclf.text.vocabulary import Packed

NAMES = list("abcdefgh")
TREE = Taxonomy(
    NAMES,
    parents={"c": "a", "d": "a", "e": "b", "f": "c"},
    groups={"a": "top", "b": "top", "c": "inner", "d": "inner", "g": "other", "h": "other"},
)
RANDOM = np.random.default_rng(0)


def run(own, taxonomy, readings):
    graph, names = Builder(), Readings._fields
    inputs = {name: (FLOAT, ["texts", name]) for name in names}
    outputs = rules.answer(graph, Readings(*names), own, taxonomy)
    session = InferenceSession(graph.serialize(inputs, outputs, {}))
    return session.run(None, readings._asdict())


@pytest.fixture(scope="module")
def readings():
    logits = RANDOM.normal(-1, 2, (2, 500, len(NAMES))).astype(np.float32)
    known, length = RANDOM.random((500, 1)) > 0.1, RANDOM.integers(0, 30, (500, 1))
    return Readings(*logits, *np.array([known, length, RANDOM.random((500, 1))], np.float32))


@pytest.mark.parametrize("taxonomy", [Taxonomy(NAMES), TREE])
@pytest.mark.parametrize(("least", "most"), [(0, 8), (1, 8), (1, 1), (0, 2), (2, 3)])
def test_its_decisions_are_those_of_a_model(readings, taxonomy, least, most):
    biases, thresholds = RANDOM.normal(size=8), RANDOM.uniform(0.2, 0.8, 8).astype(np.float32)
    calibration = Calibration(np.array([0.7, 0.4]), biases, 0.3, most == 1)
    rule, review = Rule(thresholds, least, most), Review(0.4, 0.9, {}, {"g": 0.8}, 0.7)
    scores, chosen, needed = run(rules.Rules(calibration, rule, review), taxonomy, readings)
    np.testing.assert_allclose(scores, calibration.probabilities(readings[:2]), atol=1e-6)
    assert (chosen == rule.choose(scores, taxonomy)).all()
    assert (needed == review.unsure(scores, chosen, NAMES) | (readings.known[:, 0] == 0)).all()


def test_an_answer_that_is_sure_but_strange_goes_to_review(readings):
    calibration, rule = Calibration(np.ones(2), np.zeros(8), 0.0, False), Rule(np.ones(8) / 2, 0, 8)
    tops = calibration.probabilities(readings[:2]).max(axis=1)
    measures = readings.commonness[:, 0], readings.length[:, 0], tops
    usual, strange = deciding.strangeness(measures)
    own = rules.Rules(calibration, rule, Review(0.0, None, strangest=4.0), usual)
    needed = run(own, TREE, readings._replace(known=np.ones_like(readings.known)))[2]
    clear = np.abs(strange - 4) > 0.5  # a last bit can move a top score by one rank
    assert (needed == (strange > 4))[clear].all() and 0 < needed.mean() < 0.5


def test_it_ranks_as_a_baseline_does(readings):
    graph, table = Builder(), quantiles(readings.length[:100, 0])
    ranks = rules.rank(graph, "x", table), (FLOAT, ["texts", 1])
    model = graph.serialize({"x": (FLOAT, ["texts", 1])}, {"ranks": ranks}, {})
    found = InferenceSession(model).run(None, {"x": readings.length})[0]
    np.testing.assert_allclose(found, rank(readings.length, table), atol=1e-6)


def test_it_reads_as_the_student_was_trained_to(source, train_data, test_data):
    model = mlclf.load(source).model_
    rows = lessons.read_rows(model, Examples.of(train_data.take(range(150))))
    course = student.Course(model, rows, Pieces.learn(rows.texts, model.text, model.folding), 0)
    shape = student.Shape(vectors=80, dim=16, filters=8, pairs=200, pair_width=2)
    own, texts = course.train(shape), ["", "好", *test_data.texts[:30]]
    found, ids = measure(own, texts), own.pieces.encode(texts)

    network = course.network(shape).eval()
    network.load_state_dict({k: torch.from_numpy(v) for k, v in own.network.items()})
    feed = feeds.TokenFeed([student.padded(Packed(own.vector_rows[ids.ids], ids.offsets))])
    np.testing.assert_allclose(found.network, feeds.score(network, feed)[0], atol=0.1)

    tables = own.linear[:2]
    weights = [np.zeros((len(table.worth), course.labels)) for table in tables]
    for dense, table in zip(weights, tables, strict=True):
        places = np.arange(len(dense))[:, None], table.labels
        np.add.at(dense, places, table.weights / table.terms.idf[:, None])
    x = linear_part.features([table.terms for table in tables], ids, constant=1)
    expected = x @ np.vstack([*weights, own.linear.intercepts])
    np.testing.assert_allclose(found.linear, expected, atol=0.03)


def test_it_has_the_published_inputs_and_outputs(shipped):
    model = onnx.load(shipped / "model.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert [own.name for own in model.graph.input] == ["input_ids", "attention_mask"]
    outputs = {own.name: own.type.tensor_type.elem_type for own in model.graph.output}
    assert outputs == {"scores": FLOAT, "chosen": BOOL, "review": BOOL}
    assert {node.domain for node in model.graph.node} == {""}


def test_an_answer_is_free_of_its_batch_and_its_padding(shipped, test_data):
    tokenizer = Tokenizer.from_file(str(shipped / "tokenizer.json"))
    session = InferenceSession(shipped / "model.onnx")

    def answer(texts):
        batch = tokenizer.encode_batch(texts)
        ids = np.array([text.ids for text in batch], np.int64)
        mask = np.array([text.attention_mask for text in batch], np.int64)
        return session.run(None, {"input_ids": ids, "attention_mask": mask})

    texts = ["", "好", "!", "退款", *test_data.texts[:20], "".join(test_data.texts)]
    alone = [np.concatenate(own) for own in zip(*(answer([t]) for t in texts), strict=True)]
    tokenizer.enable_padding(pad_id=7, pad_to_multiple_of=64)
    scores, chosen, review = answer(texts)
    np.testing.assert_allclose(scores, alone[0], atol=2e-6)
    assert (chosen == alone[1]).all() and (review == alone[2]).all()
    np.testing.assert_allclose(mlclf.load(shipped).predict_proba(texts), scores, atol=2e-6)
