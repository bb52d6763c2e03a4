"""The manual's examples, where there is no mlclf. `.ci/runtimes` prepares such places."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import mlclf
from tests.test_docs import ROOT, blocks

RUNTIMES = Path(os.environ.get("MLCLF_RUNTIMES", ROOT / ".venv" / "runtimes"))
PYTHON, PACKAGES = RUNTIMES / "python/bin/python", RUNTIMES / "node/node_modules"
PAGE = ROOT / "docs" / "export.md"
TEXTS = ["下單五天了還沒發貨", "Please refund my order, or call 555-123-4567"]


def check(command, folder, shipped):
    shutil.copytree(shipped, folder / "shipped")
    printed = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    answers = mlclf.load(shipped).answer(TEXTS)
    assert all(answers.labels)
    for line, scores, labels in zip(
        printed.splitlines(), answers.scores, answers.labels, strict=True
    ):
        expected = {label: scores[answers.classes.index(label)] for label in labels}
        assert json.loads(line) == pytest.approx(expected, abs=1e-5)


@pytest.mark.skipif(not PYTHON.exists(), reason="run .ci/runtimes")
def test_python_needs_only_onnxruntime_and_tokenizers(shipped, tmp_path):
    absent = "mlclf", "torch", "numba", "onnx", "scipy"
    bare = f"from importlib.util import find_spec\nassert not any(map(find_spec, {absent}))\n"
    (tmp_path / "label.py").write_text(bare + blocks(PAGE, "python")[1], encoding="utf-8")
    check([PYTHON, "-I", "label.py"], tmp_path, shipped)


@pytest.mark.skipif(not (PACKAGES.exists() and shutil.which("node")), reason="run .ci/runtimes")
def test_node_gives_the_same_answers(shipped, tmp_path):
    (tmp_path / "node_modules").symlink_to(PACKAGES)
    (tmp_path / "label.mjs").write_text(blocks(PAGE, "js")[0], encoding="utf-8")
    check(["node", "label.mjs"], tmp_path, shipped)
