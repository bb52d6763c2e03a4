import json
import subprocess
import sys

import pytest

import mlclf
from mlclf.data.sample import TEST, TRAIN

QUICK = "--set", "dim=16", "--set", "filters=16", "--set", "epochs=2"


@pytest.fixture
def model(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    return tmp_path / "model"


def test_evaluate_decides_exactly_as_predict_does(mlclf_cli, tmp_path, test_data):
    assert mlclf_cli("train", TRAIN, "-o", tmp_path, *QUICK)[:2] == (0, "")
    figures = json.loads(mlclf_cli("evaluate", tmp_path, TEST, "--json")[1])
    answers = mlclf.load(tmp_path).predict(test_data.texts)
    exact = [set(a) == set(b) for a, b in zip(answers, test_data.labels, strict=True)]
    assert figures["subset_accuracy"] == pytest.approx(sum(exact) / len(exact))
    assert {"micro_f1", "macro_f1", "jaccard", "hamming_loss", "precision_at_1"} < figures.keys()


def test_options_beat_a_config_file_whose_paths_are_its_own(mlclf_cli, tmp_path):
    (tmp_path / "stop.txt").write_text("的\n", encoding="utf-8")
    config = tmp_path / "config.toml"
    config.write_text('model = "linear"\ncost = 3\nseed = 4\nstop_words = "stop.txt"\n')
    mlclf_cli("train", TRAIN, "-o", tmp_path / "m", "--config", config, "--set", "cost=2")
    expected = {"model": "linear", "cost": 2.0, "seed": 4, "stop_words": ["的"]}
    assert mlclf.load(tmp_path / "m").get_params() == expected


@pytest.mark.parametrize("command", ["train", "search"])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.csv"], "missing.csv"),
        (["header.csv"], "header.csv"),
        ([TRAIN, "--set", "epoch=3"], "Did you mean 'epochs'"),
        ([TRAIN, "--set", "epochs"], "KEY=VALUE"),
        ([TRAIN, "--set", "epochs=many"], "epochs='many'"),
        ([TRAIN, "--set", "model=bert"], "Unknown model"),
        ([TRAIN, "--model", "text-cnm"], "Did you mean 'text-cnnm'"),
        ([TRAIN, "--metric", "auc"], "micro_f1"),
        ([TRAIN, "--set", "label_weights=none:2"], "Unknown label 'none'"),
    ],
)
def test_bad_input_exits_with_2_and_changes_nothing(
    mlclf_cli, model, command, arguments, cause, monkeypatch
):
    monkeypatch.chdir(model.parent)
    (model.parent / "header.csv").write_text("text,labels\n")
    before = {path: path.read_bytes() for path in model.iterdir()}
    code, out, err = mlclf_cli(command, *arguments, "-o", model)
    assert (code, out, err.count("Error: ")) == (2, "", 1)
    assert cause in err.splitlines()[-1]
    assert {path: path.read_bytes() for path in model.iterdir()} == before


def test_compare_takes_names_folders_and_configs(mlclf_cli, model, tmp_path):
    (tmp_path / "tight.toml").write_text('model = "linear"\ncost = 9\n')
    names = [str(model), "centroid", str(tmp_path / "tight.toml")]
    options = "--seeds", 2, "--json", "--csv", tmp_path / "t.csv", "--latex", tmp_path / "t.tex"
    rows = json.loads(mlclf_cli("compare", TRAIN, TEST, "--models", ",".join(names), *options)[1])
    assert [(row["model"], row["runs"]) for row in rows] == list(zip(names, [1, 2, 2], strict=True))
    assert rows[0]["jaccard_std"] is None
    assert rows[1]["jaccard_std"] >= 0
    assert len((tmp_path / "t.csv").read_text().splitlines()) == 4
    assert r"micro\_f1" in (tmp_path / "t.tex").read_text()


def test_compare_works_from_one_file(mlclf_cli, model):
    (row,) = json.loads(
        mlclf_cli("compare", TRAIN, "--models", "linear", "--folds", 3, "--json")[1]
    )
    assert row["runs"] == 3
    assert 0.6 < row["micro_f1"] < 0.95
    assert "test file" in mlclf_cli("compare", TRAIN, "--models", f"linear,{model}")[2]


def test_two_saved_models_are_shown_label_by_label(mlclf_cli, model, tmp_path):
    mlclf_cli("train", TRAIN, "-o", tmp_path / "other", "--model", "centroid")
    out = mlclf_cli("compare", TEST, "--models", f"{model},{tmp_path / 'other'}")[1]
    assert "change" in out
    assert "退货退款" in out


def test_evaluate_and_compare_lead_with_the_verdict(mlclf_cli, model, train_data, tmp_path):
    figures = json.loads(mlclf_cli("evaluate", model, TEST, "--json")[1])
    short, whole = (mlclf_cli("evaluate", model, TEST, *more)[1] for more in ([], ["--all"]))
    assert short.startswith(f"{figures['subset_accuracy']:.0%} of the 150 texts are fully right.")
    assert len(short.splitlines()) < 20
    assert all(row["label"] in whole for row in figures["per_label"])
    assert "trained on 633 of these" in mlclf_cli("evaluate", model, TRAIN)[2]

    poor = tmp_path / "poor"
    mlclf.TextClassifier("centroid").fit(train_data.take(range(15))).save(poor)
    out = mlclf_cli("compare", TEST, "--models", f"{poor},{model}")[1]
    assert out.startswith(f"{model} is better than {poor}") and len(out.splitlines()) < 20
    same = mlclf_cli("compare", TEST, "--models", f"{poor},{poor}/")[1]
    assert same.startswith("No clear difference")


def test_train_warns_of_a_model_that_learnt_nothing(mlclf_cli, tmp_path):
    def notes(text):
        rows = [f"{text(n)},{'b' if n % 5 == 0 else 'a'}" for n in range(100)]
        (tmp_path / "rows.csv").write_text("\n".join(["text,label", *rows]))
        return mlclf_cli("train", tmp_path / "rows.csv", "-o", tmp_path / "m", "--model=linear")[2]

    assert "labels, which scores 0.8000" in notes(lambda n: f"the same words {chr(0x4E00 + n)}")
    learnt = notes(lambda n: f"word{n % 5} in row {n}")
    assert "hardly better" not in learnt
    assert "2 labels, from tf-idf weights" in learnt and "mlclf evaluate" in learnt


def test_thresholds_make_predict_mark_the_rest_for_review(mlclf_cli, model):
    summary = json.loads(mlclf_cli("thresholds", model, TEST, "--min-precision", 0.95, "--json")[1])
    rows = [json.loads(line) for line in mlclf_cli("predict", model, TEST)[1].splitlines()]
    assert summary["precision"] >= 0.95
    assert 0 < summary["answered_share"] < 1
    assert sum(not row["review"] for row in rows) / 150 == pytest.approx(summary["answered_share"])


def test_features_are_ranked_overall_and_by_label(mlclf_cli):
    ranked = json.loads(mlclf_cli("features", TRAIN, "--json")[1])
    weights = [row["weight"] for row in ranked["overall"]]
    assert weights == sorted(weights, reverse=True)
    assert ranked["labels"]["开具发票"][0] == {"term": "发票", "weight": pytest.approx(1)}


def test_models_lists_names_and_settings(mlclf_cli):
    assert "centroid" in mlclf_cli("models")[1]
    assert "kernel_sizes" in mlclf_cli("models", "text-cnnm")[1]


@pytest.mark.parametrize("arguments", [["--help"], ["inspect", TRAIN]])
def test_light_commands_import_neither_torch_nor_numba(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "mlclf", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "typer" in imports
    assert " torch" not in imports
    assert " numba" not in imports


def test_predict_starts_without_any_training_library(fitted, tmp_path):
    fitted.save(tmp_path)
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "mlclf",
        "predict",
        tmp_path,
        "--text",
        "好",
    ]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert " rjieba" in imports
    assert [name for name in ("torch", "sklearn", "gensim") if f" {name}" in imports] == []


def test_the_version_is_printed(mlclf_cli):
    assert mlclf_cli("--version") == (0, f"mlclf {mlclf.__version__}\n", "")
