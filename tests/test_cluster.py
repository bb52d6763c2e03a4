"""Labelling many files, here and on Dask workers on loopback."""

import json
import threading
import time

import pytest

from experiments.bench_optimizers.cluster import two_workers
from mlclf import cluster
from mlclf.data import ReadOptions, write_rows
from mlclf.data.formats import open_table
from mlclf.inference import storage


@pytest.fixture(scope="module")
def model(fitted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    fitted.save(folder)
    return folder


@pytest.fixture
def parts(test_data, tmp_path):
    """Three files in three formats, whose rows have the ids 0 to 149."""
    rows = [{"id": index, "text": text} for index, text in enumerate(test_data.texts)]
    paths = [tmp_path / "in" / name for name in ("a.csv", "b.jsonl", "2024/c.parquet")]
    for index, path in enumerate(paths):
        write_rows(path, rows[50 * index : 50 * (index + 1)])
    return paths


def outputs(folder):
    return sorted(p for p in folder.rglob("*") if p.is_file() and not p.name.startswith("."))


def rows_of(folder):
    return [row for path in outputs(folder) for row in open_table(path, ReadOptions()).rows]


def test_each_file_gets_its_answers(mlclf_cli, model, parts, fitted, test_data, tmp_path):
    out = tmp_path / "out"
    assert mlclf_cli("predict", model, *parts, "-o", out)[:2] == (0, "")
    assert outputs(out) == [out / "2024/c.parquet", out / "a.csv", out / "b.jsonl"]
    mlclf_cli("predict", model, tmp_path / "in", "-o", tmp_path / "p", "--format", "parquet")
    rows = sorted(rows_of(tmp_path / "p"), key=lambda row: int(row["id"]))
    assert [row["labels"] for row in rows] == fitted.predict(test_data.texts)


def test_a_rerun_does_only_what_is_missing_or_changed(model, parts, tmp_path):
    out = tmp_path / "out"
    assert cluster.predict_files(model, parts, out) == (3, 0, 150)
    assert cluster.predict_files(model, parts, out) == (0, 3, 0)
    (out / "a.csv").unlink()
    write_rows(parts[1], [{"id": 50, "text": "退款"}])
    assert cluster.predict_files(model, parts, out) == (2, 1, 51)
    assert cluster.predict_files(model, parts[2:], out) == (0, 1, 0)
    assert len(rows_of(out)) == 101


def test_a_bad_file_is_named_and_the_others_finish(mlclf_cli, model, parts, tmp_path):
    parts[1].write_text('{"text": "cut sho')
    code, _, notes = mlclf_cli("predict", model, *parts, "-o", tmp_path / "out")
    assert code == 2
    assert "1 of 3 files failed" in notes and "b.jsonl" in notes
    assert len(rows_of(tmp_path / "out")) == 100


def test_nothing_of_the_users_is_replaced(mlclf_cli, model, parts, tmp_path):
    def refusal(*arguments):
        code, _, notes = mlclf_cli("predict", model, *arguments)
        assert code == 2
        return notes

    out = tmp_path / "out"
    out.mkdir()
    (out / "a.csv").write_text("mine")
    assert "not from this job" in refusal(*parts, "-o", out)
    assert outputs(out) == [out / "a.csv"] and (out / "a.csv").read_text() == "mine"
    assert "overlap" in refusal(*parts, "-o", tmp_path / "in")
    assert "-o FOLDER" in refusal(*parts, "-o", tmp_path / "all.csv")
    assert "no file" in refusal(*parts, tmp_path / "gone.csv", "-o", out)
    write_rows(twin := parts[0].with_suffix(".tsv"), [{"text": "退款"}])
    assert "both" in refusal(parts[0], twin, "-o", tmp_path / "new", "--format", "jsonl")
    cluster.predict_files(model, parts, tmp_path / "new")
    assert "other options" in refusal(*parts, "-o", tmp_path / "new", "--top", "1")


def test_a_workers_threads_load_the_model_once(model, parts, tmp_path, monkeypatch):
    from distributed import Client

    loads, load = [], storage.load
    monkeypatch.setattr(storage, "load", lambda *given: loads.append(given) or load(*given))
    cluster._load.cache_clear()
    local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    local["dashboard_address"] = "127.0.0.1:0"
    with Client(n_workers=1, threads_per_worker=3, set_as_default=False, **local) as client:
        assert cluster.predict_files(model, parts, tmp_path / "out", client).rows == 150
    assert len(loads) == 1


def test_every_row_is_answered_once_if_a_worker_dies(mlclf_cli, model, test_data, tmp_path):
    source, out, each = tmp_path / "in", tmp_path / "out", 1500
    for part in range(6):
        ids = range(part * each, (part + 1) * each)
        write_rows(
            source / f"{part}.jsonl", [{"id": i, "text": test_data.texts[i % 150]} for i in ids]
        )

    def kill_a_writer():
        while not (
            ended.is_set() or len(list(out.glob(".mlclf-drafts/*"))) + len(outputs(out)) > 1
        ):
            time.sleep(0.002)
        workers[0].kill()
        finished_by_then.extend(outputs(out))

    ended, finished_by_then = threading.Event(), []
    with two_workers() as (address, workers):
        killer = threading.Thread(target=kill_a_writer)
        killer.start()
        code = mlclf_cli("predict", model, source, "-o", out, "--cluster", address)[0]
        ended.set()
        killer.join()
    assert code == 0 and len(finished_by_then) < 6
    lines = [line for path in outputs(out) for line in path.read_bytes().splitlines()]
    assert [json.loads(line)["id"] for line in lines] == list(range(6 * each))
    assert not (out / ".mlclf-drafts").exists()
