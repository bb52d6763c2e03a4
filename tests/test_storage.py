import json
import os
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import mlclf
from mlclf import InputError, TextClassifier
from mlclf.inference import storage

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def saved(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("folder", sorted(RELEASED.glob("format-*")), ids=lambda path: path.name)
def test_released_models_still_give_their_scores(folder):
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    model = mlclf.load(folder)
    assert np.allclose(model.predict_proba(expected["texts"]), expected["scores"], atol=1e-4)
    assert model.predict(expected["texts"]) == expected["labels"]


def test_the_current_format_has_a_released_model():
    assert (RELEASED / f"format-{storage.FORMAT}").is_dir()


def test_a_moved_model_needs_none_of_its_source_files(train_data, test_data, small, tmp_path):
    files = {"dictionary": tmp_path / "words.txt", "stop_words": tmp_path / "stop.txt"}
    files["dictionary"].write_text("开发票\n申请退款\n", encoding="utf-8")
    files["stop_words"].write_text("的\n了\n", encoding="gbk")
    model = TextClassifier(**files, **small).fit(train_data.texts, train_data.labels)
    model.save(tmp_path / "a")
    for file in files.values():
        file.unlink()
    moved = mlclf.load(shutil.move(tmp_path / "a", tmp_path / "b"))
    assert np.array_equal(
        moved.predict_proba(test_data.texts), model.predict_proba(test_data.texts)
    )
    assert moved.get_params()["dictionary"] == ["开发票", "申请退款"]


def test_personal_details_leave_no_mark_on_a_model(tmp_path):
    for number in "13812345678", "13987654321":
        texts = [
            f"{word} {n} 电话{number} {number}@example.com" for n in range(9) for word in "好坏"
        ]
        TextClassifier(epochs=1).fit(texts, ["a", "b"] * 9).save(tmp_path / number)
    first, second = ({f.name: f.read_bytes() for f in d.iterdir()} for d in tmp_path.iterdir())
    assert first == second


def test_a_save_keeps_other_files_and_drops_old_weights(saved, train_data):
    (saved / "notes.txt").write_text("mine")
    TextClassifier("centroid").fit(train_data.texts, train_data.labels).save(saved)
    assert sorted(path.suffix for path in saved.iterdir()) == ["", ".json", ".safetensors", ".txt"]
    assert mlclf.load(saved).model == "centroid"


def test_another_programs_model_json_is_not_replaced(fitted, tmp_path):
    (tmp_path / "model.json").write_text('{"layers": 3}')
    with pytest.raises(InputError, match="not from mlclf"):
        fitted.save(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"layers": 3}']


@pytest.mark.parametrize("fails_at", [1, 2])
def test_a_full_disk_leaves_the_earlier_model(saved, train_data, fails_at, monkeypatch):
    calls = iter(range(1, 3))

    def fsync(_):
        if next(calls) == fails_at:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        TextClassifier("centroid").fit(train_data.texts, train_data.labels).save(saved)
    assert mlclf.load(saved).model == "text-cnnm"


SAVE_FOREVER = """
import os, sys, mlclf
models = [mlclf.load(folder) for folder in sys.argv[2:]]
for _ in sys.stdin:
    if not os.fork():
        print(os.getpid(), flush=True)
        while True:
            for model in models:
                model.save(sys.argv[1])
    os.wait()
    print("dead", flush=True)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")
def test_a_kill_at_any_moment_of_a_save_leaves_the_old_or_the_new_model(train_data, tmp_path):
    expected = {}
    for name in "linear", "centroid":
        model = TextClassifier(name).fit(train_data.texts, train_data.labels)
        expected[name] = model.predict_proba(["退款"]).tolist()
        model.save(tmp_path / name)
    model.save(tmp_path / "target")
    command = [sys.executable, "-c", SAVE_FOREVER, "target", *expected]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, text=True, bufsize=1, **pipes) as parent:
        for moment in random.Random(0).sample(range(60), 20):
            parent.stdin.write("go\n")
            saver = int(parent.stdout.readline())
            time.sleep(moment / 1000)
            os.kill(saver, 9)
            assert parent.stdout.readline() == "dead\n"
            found = mlclf.load(tmp_path / "target")
            assert found.predict_proba(["退款"]).tolist() == expected[found.model]


@pytest.mark.parametrize(
    ("pattern", "change", "message"),
    [
        ("*.safetensors", lambda data: data[:-9], "cut short"),
        ("*.json", lambda data: data[:99], "damaged"),
        ("*.json", lambda data: data.replace(b'"form"', b'"other"'), "field `form`"),
        ("*.json", lambda data: data.replace(b'format": 2', b'format": 99'), "newer mlclf"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(saved, pattern, change, message):
    (path,) = saved.glob(pattern)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        mlclf.load(saved)


def test_two_saves_at_once_leave_a_model_that_loads(train_data, tmp_path):
    models = [TextClassifier(name).fit(train_data) for name in ("linear", "centroid")]

    def save_and_load(model):
        for _ in range(15):
            model.save(tmp_path)
            assert mlclf.load(tmp_path).model in ("linear", "centroid")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(save_and_load, models))
    assert len(list(tmp_path.glob("*.safetensors"))) == 1


def test_any_edit_of_the_description_is_refused_or_harmless(saved):
    path = saved / "model.json"
    original, refused = json.loads(path.read_bytes()), 0

    def edits(value):
        yield from (None, "x", -1, [], {})
        if isinstance(value, dict):
            yield from (value | {key: new} for key in value for new in edits(value[key]))
        elif isinstance(value, list) and value:
            yield from ([*value[:-1], new] for new in edits(value[-1]))

    for edited in edits(original):
        path.write_text(json.dumps(edited))
        try:
            model = mlclf.load(saved)
        except InputError:
            refused += 1
        else:
            assert np.isfinite(model.predict_proba(["我要退款", ""])).all()
    assert refused > 100


def test_eight_bits_change_no_answer_to_speak_of(train_data, test_data, small, tmp_path):
    scores, sizes = [], []
    for precision in 8, 32:
        model = TextClassifier(precision=precision, **small).fit(train_data)
        model.save(folder := tmp_path / str(precision))
        scores.append(model.predict_proba(test_data))
        sizes.append(sum(path.stat().st_size for path in folder.iterdir()))
    np.testing.assert_allclose(*scores, atol=0.02)
    assert sizes[0] < 0.6 * sizes[1]
