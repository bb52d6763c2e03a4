"""Splits: shuffled, stratified, whole, and the same in every process."""

import os
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

from mlclf.data import label_matrix, read_records, stratified_folds, stratified_split, write_rows
from mlclf.data.times import time_keys
from mlclf.errors import InputError


def sample(rows, labels=30):
    """Distinct texts, and labels from common to rare, with the rows grouped by label."""
    y = np.random.default_rng(0).random((rows, labels)) < 0.4 / np.arange(1, labels + 1)
    return [f"text {row}" for row in range(rows)], csr_array(y[np.lexsort(y.T)])


def test_a_split_is_stratified_and_shuffled():
    texts, y = sample(2000)
    kept, held = stratified_split(texts, y, 0.2, seed=0)
    assert abs(len(held) - 400) <= 2
    assert np.abs(y[held].sum(0) - 0.2 * y.sum(0)).max() <= 1.5
    assert abs(np.corrcoef(kept, np.arange(len(kept)))[0, 1]) < 0.1
    assert set(held) != set(stratified_split(texts, y, 0.2, seed=1)[1])


def test_folds_are_stratified():
    texts, y = sample(2000)
    for held in stratified_folds(texts, y, 5, seed=0):
        assert abs(len(held) - 400) <= 4
        assert np.abs(y[held].sum(0) - 0.2 * y.sum(0)).max() <= 2


@pytest.mark.parametrize("rows", [2, 5, 32, 33, 66])
@pytest.mark.parametrize("share", [0.01, 0.2, 0.99])
def test_every_row_is_used_and_no_side_is_empty(rows, share):
    texts, y = sample(rows)
    for parts in stratified_split(texts, y, share, 0), stratified_folds(texts, y, min(rows, 5), 0):
        assert all(map(len, parts))
        assert sorted(np.concatenate(parts)) == list(range(rows))


@pytest.mark.parametrize("seed", range(5))
def test_repeats_stay_together_and_every_label_is_trained_on(seed):
    texts, y = sample(200, labels=100)
    texts = [texts[0] if row % 10 == 0 else text for row, text in enumerate(texts)]
    kept, held = stratified_split(texts, y, 0.3, seed)
    assert ((y[kept].sum(0) > 0) == (y.sum(0) > 0)).all()
    for parts in (kept, held), stratified_folds(texts, y, 4, seed):
        assert sum(any(row % 10 == 0 for row in part) for part in parts) == 1


def test_one_distinct_text_cannot_be_split():
    y = label_matrix([("a",)] * 3, ["a"])
    assert list(map(len, stratified_split(["same"] * 3, y, 0.5, 0))) == [3, 0]
    with pytest.raises(InputError, match="2 folds of 1 distinct"):
        stratified_folds(["same"] * 3, y, 2, 0)


@pytest.fixture
def orders(tmp_path):
    rows = [
        {
            "customer": f"c{row % 40}",
            "day": f"2024/{row % 12 + 1}/{row % 28 + 1}",
            "text": f"订单{row}还没有到",
            "labels": ["a", "b", "c"][row % 3 :],
        }
        for row in range(200)
    ]
    write_rows(tmp_path / "orders.csv", rows)
    return tmp_path / "orders.csv"


def parts(folder, suffix="csv"):
    return [read_records(folder / f"{name}.{suffix}").rows for name in ("train", "dev", "test")]


def test_split_keeps_every_row_and_column(run, orders, tmp_path):
    run("split", orders, "-o", tmp_path / "out", "--format", "xlsx")
    train, dev, test = parts(tmp_path / "out", "xlsx")
    assert (len(train), len(dev), len(test)) == (160, 20, 20)
    assert sorted(train + dev + test, key=str) == sorted(read_records(orders).rows, key=str)


def test_split_by_group(run, orders, tmp_path):
    run("split", orders, "-o", tmp_path, "--group-column", "customer")
    customers = [{row["customer"] for row in rows} for rows in parts(tmp_path)]
    assert list(map(len, customers)) == [32, 4, 4]


def test_groups_that_share_a_text_stay_together(run, save, tmp_path):
    lines = [f"u{row},text {row // 2},a\n" for row in range(60)]
    run("split", save("user,text,label\n" + "".join(lines)), "-o", tmp_path, "--group-column", 1)
    assert sum(len({row["text"] for row in rows}) for rows in parts(tmp_path)) == 30


def test_split_by_time(run, orders, tmp_path):
    run("split", orders, "-o", tmp_path, "--time-column", "day")
    train, dev, test = (
        [tuple(map(int, row["day"].split("/"))) for row in rows] for rows in parts(tmp_path)
    )
    assert max(train) < min(dev) <= max(dev) < min(test)
    assert abs(len(test) - 20) <= 2


@pytest.mark.parametrize(
    "times",
    [
        ["9", "10", "45000.5"],
        ["2024年2月1日", "2024年2月1日 9:30", "2024年10月1日"],
        ["02/01/2024", "13/01/2024", "01/02/2024"],
        ["01/02/2024", "01/13/2024", "02/01/2024"],
        ["98/12/31", "99/01/30 9:00", "01/01/15"],
        ["23年12月1日", "24年1月5日", "24年2月1日"],
        ["31 Jan 2024", "2024-02-01T09:00+08:00", "2024-02-01T02:00Z"],
    ],
)
def test_times_sort_in_time(times):
    first, second, third = time_keys(times, "when")
    assert first < second < third


@pytest.mark.parametrize("form", ["%y/%m/%d", "%d.%m.%y", "%m-%d-%y"])
def test_two_digit_years(form):
    days = [date(2023, 11, 1) + timedelta(5 * step) for step in range(30)]
    keys = time_keys([day.strftime(form) for day in days], "when")
    assert keys == sorted(set(keys))


@pytest.mark.parametrize(
    "times", [["01/02/2024", "03/04/2024"], ["24/01/15", "23/02/20"], ["2024-01-01", ""], ["soon"]]
)
def test_unclear_times_are_refused(times):
    with pytest.raises(InputError, match="'when'"):
        time_keys(times, "when")


def test_split_overwrites_nothing_unasked(run, orders, save, tmp_path):
    mine = save("mine", "test.csv")
    with pytest.raises(InputError, match="--overwrite"):
        run("split", orders, "-o", tmp_path)
    source = orders.rename(tmp_path / "dev.csv")
    with pytest.raises(InputError, match="also the input"):
        run("split", source, "-o", tmp_path, "--overwrite")
    assert (sorted(tmp_path.iterdir()), mine.read_text()) == ([source, mine], "mine")


def test_texts_that_a_model_cannot_tell_apart_stay_together(run, save, sheet, tmp_path):
    forms = ["Item {} 坏了 call 13800138000", "ITEM {} 壞了  call 13900139000"]
    rows = [(form.format(n), "a", n) for form in forms for n in range(30)]
    run("split", save(sheet(["text", "label", "n"], *rows)), "-o", tmp_path)
    assert sum(len({row["n"] for row in rows}) for rows in parts(tmp_path)) == 30


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_new_split_leaves_no_stale_part(run, orders, save, tmp_path):
    run("split", orders, "-o", out := tmp_path / "out")
    save('{"text": "an official test", "labels": ["a"]}\n', "out/test.jsonl")
    with pytest.raises(InputError, match="--overwrite"):
        run("split", orders, "-o", out, "--format", "tsv")
    run("split", orders, "-o", out, "--overwrite", "--dev", 0)
    assert sorted(contents(out)) == ["test.csv", "test.jsonl", "train.csv"]
    run("split", orders, "-o", out, "--overwrite", "--test", 0, "--format", "parquet")
    assert sorted(contents(out)) == ["dev.parquet", "test.jsonl", "train.parquet"]


@pytest.mark.parametrize(("owner", "step", "failing"), [(os, "fsync", 3), (Path, "replace", 8)])
def test_a_split_replaces_all_its_parts_or_none(run, orders, monkeypatch, owner, step, failing):
    run("split", orders, "-o", out := orders.parent / "out")
    before, real, calls = contents(out), getattr(owner, step), iter(range(1, 99))

    def fail_once(*arguments):
        if next(calls) == failing:
            raise OSError("No space left on device")
        return real(*arguments)

    monkeypatch.setattr(owner, step, fail_once)
    with pytest.raises(OSError, match="No space"):
        run("split", orders, "-o", out, "--overwrite", "--seed", 1)
    assert contents(out) == before


def test_rows_not_labelled_yet_stay_so_in_training(run, save, sheet, tickets, tmp_path):
    rows = [(text, "|".join(own) * (n < 20)) for n, (text, own) in enumerate(tickets)]
    run("split", save(sheet(["text", "labels"], *rows)), "-o", tmp_path)
    train = read_records(tmp_path / "train.csv").dataset
    assert train.unlabelled == [text for text, _ in rows[20:]]
    assert sum(map(len, parts(tmp_path))) == 20


def test_a_split_is_the_same_under_any_hash_seed_and_locale(orders, tmp_path):
    for seed, locale in ("1", "C"), ("2", "C.UTF-8"):
        env = os.environ | {"PYTHONHASHSEED": seed, "LC_ALL": locale, "PYTHONUTF8": "0"}
        command = [sys.executable, "-m", "mlclf", "split", orders, "-o", tmp_path / seed]
        subprocess.run(command, env=env, check=True, capture_output=True)
    assert parts(tmp_path / "1") == parts(tmp_path / "2")
