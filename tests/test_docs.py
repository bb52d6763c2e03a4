"""The examples in the README and the manual run as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from mlclf import settings
from mlclf.data import read_dataset, sample, write_rows
from mlclf.fitting import configuration
from mlclf.search.job import SwarmSettings

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    assert len(names) > 2


def test_the_readmes_commands_run(mlclf_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = read_dataset(sample.TRAIN).take(range(200))
    rows = zip(data.texts, data.labels, strict=True)
    write_rows("tickets.csv", [{"text": text, "labels": labels} for text, labels in rows])
    shutil.copy("tickets.csv", "new.csv")
    lines = "".join(blocks(ROOT / "README.md", "sh")).splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("mlclf ")]
    assert len(commands) > 3
    for _, *arguments in commands:
        assert mlclf_cli(*arguments)[0] == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_setting_of_the_default_model_is_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    stages = (*configuration.stages_of("text-cnnm"), SwarmSettings)
    assert [
        key for stage in stages for key in settings.keys(stage) if f"`{key}`" not in manual
    ] == []
