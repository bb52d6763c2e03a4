"""The guide's commands run from top to bottom, on made-up tickets and the tiny encoder."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import mlclf
from mlclf.data import write_rows
from mlclf.data.taxonomy_file import read_taxonomy

DOCS = Path(__file__).parents[2] / "docs"
FIRST = ["fruit", "metal", "river"]  # "music" is the label that comes later


def commands(page):
    lines = (DOCS / page).read_text(encoding="utf-8")
    return [shlex.split(line) for line in re.findall(r"^mlclf (.*)", lines, re.M)]


def test_the_guide_runs(mlclf_cli, rows, checkpoint, small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = dict(zip(*rows(260, 0, FIRST), strict=True))
    Path("labels.csv").write_text("\n".join(["name", *FIRST]))
    for name in "tickets.csv", "this-week.csv":
        write_rows(name, [{"text": text} for text in truth])
    for name, (texts, labels) in {
        "dev.csv": rows(150, 1, FIRST),
        "test.csv": rows(100, 2),
        "coupons.csv": rows(80, 3),
    }.items():
        write_rows(name, [{"text": t, "labels": own} for t, own in zip(texts, labels, strict=True)])
    cheap = [f"--set={key}={value}" for key, value in (small | {"pretrained": checkpoint}).items()]

    for command in commands("guide.md"):
        fresh = command[0] == "train" and "--from" not in command
        code, _, notes = mlclf_cli(*command, *cheap * fresh)
        assert code == 0 or (command[0], code) == ("drift", 1), notes
        if command[0] == "suggest":
            sheet = pd.read_excel(command[-1])
            sheet["labels"] = [", ".join(truth[text]) for text in sheet.text]
            sheet.to_excel(command[-1], index=False)

    assert "review" in pd.read_excel("answers.xlsx")
    assert "music" in mlclf.load("shipped").classes_
    old, new = json.loads(mlclf_cli("compare", "test.csv", "--models=model-2,model-3", "--json")[1])
    assert old["micro_f1"] > 0.6 and new["runs"] == 1


def test_the_chinese_guide_has_the_same_commands():
    def less_texts(page):
        return [
            [word for word in own if word.isascii() and " " not in word] for own in commands(page)
        ]

    assert less_texts("guide.zh.md") == less_texts("guide.md") != []


@pytest.mark.parametrize("page", ["guide.md", "guide.zh.md"])
def test_the_guides_taxonomy_is_read(page, tmp_path):
    (table,) = re.findall(r"```text\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.S)
    (tmp_path / "labels.csv").write_text(table, encoding="utf-8")
    assert len(read_taxonomy(tmp_path / "labels.csv").parents) == 2
