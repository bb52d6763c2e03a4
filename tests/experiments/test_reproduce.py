import pytest

from experiments.harness import Ledger
from experiments.reproduce import __main__ as reproduce
from experiments.reproduce import setup, studies
from mlclf.data.sample import TRAIN


def test_a_ledger_goes_on_after_a_torn_line(tmp_path):
    path = tmp_path / "results.jsonl"
    assert Ledger(path).get(("a", 1), lambda: 5) == 5
    path.write_text(path.read_text() + '[["b"')
    assert Ledger(path).get(("b",), lambda: 6) == 6
    assert [Ledger(path).get(key, pytest.fail) for key in [("a", 1), ("b",)]] == [5, 6]


def test_the_studies_write_tables_and_charts_and_resume(tmp_path, monkeypatch):
    monkeypatch.setitem(setup.SIZES, "quick", setup.Size(100, 2, {}))
    few = {studies.classes: ["centroid"], studies.faults_and_costs: ["centroid"]}
    monkeypatch.setattr(reproduce, "STUDIES", few | {studies.schedules: ["linear"]})
    arguments = ["--size", "quick", "--train", str(TRAIN), "--output", str(tmp_path)]
    reproduce.main(arguments)
    tables = (tmp_path / "quick/results.md").read_text(encoding="utf-8")
    assert tables.count("###") == len(list(tmp_path.glob("quick/*.png"))) == 6
    assert "±" in tables
    monkeypatch.setattr(reproduce, "_run", pytest.fail)
    reproduce.main(arguments)
    assert (tmp_path / "quick/results.md").read_text(encoding="utf-8") == tables
