"""`suggest` picks useful rows, and its sheet goes back into training."""

import pytest

import mlclf
from mlclf.data import ReadOptions, read_dataset, write_rows
from mlclf.data.formats import open_table
from mlclf.data.sample import TEST, TRAIN
from mlclf.labelling import suggestions


def rows_of(path):
    return list(open_table(path, ReadOptions(header=True)).rows)


def test_nothing_done_blank_or_repeated_is_picked(model, train_data, test_data):
    new = test_data.texts[:30]
    pool = ["", "...", *map(str.upper, train_data.texts[:50]), *new, *new, test_data.texts[30]]
    picks = mlclf.suggest(model, pool, 100, skip=test_data.texts[30:])
    assert sorted(pick.row for pick in picks) == list(range(52, 82))
    assert [pick.labels for pick in picks] == model.predict([pool[pick.row] for pick in picks])
    with pytest.raises(mlclf.InputError, match="Nothing is left"):
        mlclf.suggest(model, pool[:52])
    assert [pick.row for pick in mlclf.suggest(model, ["", "x"])] == [1]


def test_picks_are_those_that_the_model_gets_wrong(model, test_data):
    picks = [pick.row for pick in mlclf.suggest(model, test_data, 25)]
    assert model.score(test_data.take(picks)) < model.score(test_data) - 0.05


def test_near_copies_of_one_hard_text_get_one_pick(model, test_data):
    hardest = test_data.texts[mlclf.suggest(model, test_data, 1)[0].row]
    pool = [f"{hardest} {n}" for n in range(100)] + [t for t in test_data.texts if t != hardest]
    assert sum(pick.row < 100 for pick in mlclf.suggest(model, pool, 10)) == 1


def test_a_large_request_is_met_in_groups(model, test_data, monkeypatch):
    monkeypatch.setattr(suggestions, "_PICKS", 10)
    monkeypatch.setattr(suggestions, "_CANDIDATES", 30)
    assert len({pick.row for pick in mlclf.suggest(model, test_data, 35)}) == 35


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
def test_the_sheet_goes_back_into_train(mlclf_cli, train_data, test_data, tmp_path, suffix):
    def row(number, text, labels):
        return {"id": f"=0{number}", "said": text, "kinds": "+".join(labels)}

    first, pool, sheet = (tmp_path / name for name in ("first.csv", "pool.csv", f"next.{suffix}"))
    write_rows(first, list(map(row, range(200), train_data.texts, train_data.labels)))
    half_done = test_data.labels[:100] + [()] * 50
    write_rows(pool, list(map(row, range(150), test_data.texts, half_done)))
    options = "--text-column", "said", "--label-column", "kinds", "--label-separator", "+"
    options += "--model", "linear", "-o", tmp_path / "model"
    assert mlclf_cli("train", first, *options)[0] == 0
    assert mlclf_cli("suggest", tmp_path / "model", pool, "-n", 30, "-o", sheet)[0] == 0

    rows = rows_of(sheet)
    assert list(rows[0]) == ["id", "said", "suggested", "labels"]
    assert all(int(row["id"][1:]) >= 100 and not row["labels"] for row in rows)
    for own in rows[:20]:
        own["labels"] = own["suggested"]
    rows[0]["labels"] = "[]"
    write_rows(sheet, rows)
    model = mlclf.load(tmp_path / "model")
    data = read_dataset(sheet, ReadOptions(remembered=model.model_.layout))
    assert (len(data), len(data.unlabelled)) == (20, 10)
    assert list(map(list, data.labels)) == [[], *model.predict(data.texts[1:])]
    assert mlclf_cli("train", first, sheet, *options)[0] == 0
    again = mlclf.load(tmp_path / "model").model_
    assert again.classes == model.model_.classes
    assert again.trained_on(data.texts).all() and not again.trained_on(data.unlabelled).any()


def test_a_sheet_is_not_replaced_unasked(mlclf_cli, saved, tmp_path):
    (sheet := tmp_path / "next.csv").write_text("hours of work")
    code, _, error = mlclf_cli("suggest", saved, TEST, "-o", sheet)
    assert (code, "--overwrite" in error, sheet.read_text()) == (2, True, "hours of work")
    assert mlclf_cli("suggest", saved, TRAIN, "-o", sheet, "--overwrite")[0] == 2
    assert mlclf_cli("suggest", saved, TEST, "-o", sheet, "--overwrite")[0] == 0
    assert list(rows_of(sheet)[0]) == ["text", "input_labels", "suggested", "labels"]


def test_plain_lines_get_a_header(mlclf_cli, saved, test_data, tmp_path):
    (pool := tmp_path / "pool.txt").write_text("\n".join(test_data.texts[:9]), encoding="utf-8")
    assert mlclf_cli("suggest", saved, pool, "-o", sheet := tmp_path / "next.csv")[0] == 0
    assert sorted(row["text"] for row in rows_of(sheet)) == sorted(test_data.texts[:9])
