import json

import numpy as np
import pytest

from experiments import harness
from experiments.peers import all_rows, deciding, few_rows
from mlclf.data import write_rows
from mlclf.data.sample import TEST, TRAIN


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    for name, path in ("train", TRAIN), ("test", TEST):
        lines = path.read_text(encoding="utf-8").splitlines()
        write_rows(folder / f"{name}.jsonl.gz", list(map(json.loads, lines)))
    return folder


def test_the_svm_learns_more_from_all_rows_than_from_a_few(folder):
    whole, few = all_rows.measure("svm", folder), few_rows.measure("svm", folder, 60)
    assert whole["micro_f1"] > max(0.6, few["micro_f1"])
    assert set(harness.FIGURES) <= set(whole)


@pytest.mark.parametrize(
    ("taught", "expected"),
    [
        ([[1, 0], [0, 1]], [[0, 1], [1, 0]]),
        ([[1, 1], [0, 1]], [[1, 1], [1, 0]]),
        ([[1, 1], [0, 0]], [[1, 1], [0, 0]]),
    ],
)
def test_a_peer_gives_as_few_and_as_many_labels_as_training_rows_have(taught, expected):
    chosen = deciding.choose(np.array([[1.0, 2.0], [-1.0, -2.0]]), 0, np.array(taught, bool))
    assert chosen.tolist() == expected


def test_a_script_can_stand_in_for_the_peers(tmp_path, monkeypatch):
    script = tmp_path / "own.py"
    script.write_text("import json, sys; print(json.dumps({'asked': sys.argv[1:]}))")
    monkeypatch.setenv("MLCLF_PEERS", str(script))
    assert harness.peer("mine", tmp_path) == {"asked": ["mine", str(tmp_path)]}
