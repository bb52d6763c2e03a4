import csv
import json
import logging
import re
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mlclf
from mlclf import InputError
from mlclf.data.sample import TEST, TRAIN
from mlclf.fitting import pipeline
from mlclf.search import Options, ensemble, mix_swarm, search
from mlclf.search.objective import Objective


@pytest.fixture
def run(train_data, small, tmp_path):
    def run(folder="out", settings=None, **options):
        settings = small | {"tokens": "chars", "partner": "none"} if settings is None else settings
        data = train_data.texts, train_data.labels
        return search(*data, tmp_path / folder, Options(**options), **settings)

    return run


def history(found):
    return [(trial.params, trial.state, trial.value) for trial in found.trials.trials]


def test_it_starts_from_the_defaults_and_never_varies_what_was_given(run, train_data, small):
    first = run(trials=3).trials.trials[0]
    plain = mlclf.TextClassifier(tokens="chars", **small).fit(train_data.texts, train_data.labels)
    assert 1 - first.value == pytest.approx(plain.model_.validation_score)
    assert not first.params.keys() & {"tokens", *small}


def test_training_from_best_toml_gives_the_best_trials_score(mlclf_cli, tmp_path):
    quick = "--set", "dim=8", "--set", "epochs=2"
    code, _, said = mlclf_cli("search", TRAIN, "--dev", TEST, "-o", tmp_path, "--trials", 4, *quick)
    assert code == 0 and "; best 0." in said and "within the limits" not in said
    with (tmp_path / "trials.csv").open() as file:
        best = max(float(row["micro_f1"]) for row in csv.DictReader(file))
    mlclf_cli(
        "train", TRAIN, "--dev", TEST, "-o", tmp_path / "m", "--config", tmp_path / "best.toml"
    )
    figures = json.loads(mlclf_cli("evaluate", tmp_path / "m", TEST, "--json")[1])
    assert figures["micro_f1"] == pytest.approx(best)
    assert mlclf_cli("evaluate", tmp_path, TEST)[0] == 0
    assert (tmp_path / "report.html").stat().st_size


def test_an_interrupted_search_keeps_its_best_and_resumes_to_the_same_model(run, monkeypatch):
    unbroken, train = run("unbroken", trials=7), Objective.__call__

    def interrupt(self, params, trial):
        if trial.number == 3:
            raise KeyboardInterrupt
        return train(self, params, trial)

    with monkeypatch.context() as patch:
        patch.setattr(Objective, "__call__", interrupt)
        stopped = run(trials=7)
    assert history(stopped) == history(unbroken)[:3]
    assert "interrupted" in stopped.notes[0]
    resumed = run(trials=7)
    assert history(resumed) == history(unbroken)
    scores = [found.classifier.predict_proba(["要退款"]) for found in (resumed, unbroken)]
    assert np.allclose(*scores)


def test_the_first_guesses_train_the_default_networks_only_once(run, monkeypatch):
    trained, train = [], pipeline.cross_validate

    def record(specs, *arguments):
        trained.extend(getattr(spec, "model", "linear") for spec in specs)
        return train(specs, *arguments)

    monkeypatch.setattr(pipeline, "cross_validate", record)
    run(settings={"epochs": 1, "refit": False}, trials=5)
    assert trained == ["linear", "text-cnnm", "text-cnnm", *["linear"] * 3, *["text-cnnm"] * 2]


def test_if_nothing_beats_train_it_gives_that_model_and_says_so(
    run, train_data, test_data, small, monkeypatch, caplog
):
    monkeypatch.setattr(ensemble, "gain", lambda *_: 0.0)
    with caplog.at_level(logging.INFO, "mlclf"):
        found = run(settings=small, trials=3).classifier
    plain = mlclf.TextClassifier(**small).fit(train_data.texts, train_data.labels)
    assert "beats `train`" in caplog.text
    assert np.allclose(*(own.predict_proba(test_data.texts) for own in (found, plain)), atol=1e-5)


def test_the_ensemble_is_pruned_to_its_budget_and_keeps_what_helps(prepare):
    held, settings = prepare("linear")
    (plain,) = pipeline.train_members(held, settings).members
    truth, random = held.held_out.targets.truth.toarray(), np.random.default_rng(0)
    noisy = [plain._replace(logits=random.normal(size=truth.shape)) for _ in range(4)]
    better = plain._replace(logits=4.0 * truth + random.normal(0, 0.5, truth.shape))
    pool = [plain, *noisy, better]
    allowed = ensemble.budget([plain], pool)
    kept = ensemble.pruned(pool, allowed, held, np.arange(len(truth)))
    assert len(kept) == 2 and kept[-1] is better
    assert ensemble.gain(pool, allowed, [plain], held, settings) > 0.02
    assert ensemble.gain([noisy[0]], allowed, [plain], held, settings) < 0


def test_unlabelled_rows_teach_a_search_as_they_do_train(train_data, small, tmp_path):
    texts, labels = train_data.texts, train_data.labels
    sheet = mlclf.data.Dataset(texts[:80], labels[:80], texts[80:])
    found = search(sheet, None, tmp_path, Options(trials=2), **small)
    taught, untaught = (mlclf.TextClassifier(teach=on, **small).fit(sheet) for on in (True, False))
    first = 1 - found.trials.trials[0].value
    assert first == pytest.approx(taught.model_.validation_score)
    assert first != pytest.approx(untaught.model_.validation_score)


def test_a_rerun_that_is_cut_short_keeps_the_earlier_model(run, small, tmp_path):
    settings = small | {"wide": False, "tokens": "chars"}
    run(settings=settings, trials=2)
    saved = (tmp_path / "out/model.json").read_bytes()
    run(settings=settings, seconds=0.001)
    assert (tmp_path / "out/model.json").read_bytes() == saved


def test_other_settings_need_fresh(run):
    run(settings={"model": "linear"}, trials=2)
    with pytest.raises(InputError, match="--fresh"):
        run(settings={"model": "linear", "tokens": "words"}, trials=2)
    assert (
        run(settings={"model": "linear", "tokens": "words"}, trials=1, fresh=True).trials.nfev == 1
    )


def test_a_time_shorter_than_one_trial_still_leaves_a_model(run, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "mlclf"):
        run(seconds=0.001)
    assert "0 of 1 trials" in caplog.text
    assert mlclf.load(tmp_path / "out").predict(["我要开发票"]) == [["开具发票"]]


@pytest.mark.parametrize("optimizer", ["swarm", "textbook", "random", "tpe"])
def test_a_users_own_space_of_six_gets_six_trials(run, tmp_path, optimizer):
    (tmp_path / "s.toml").write_text('min_count = {low = 1, high = 3}\ntokens = ["words", "chars"]')
    found = run(
        settings={"model": "linear"}, trials=40, space=tmp_path / "s.toml", optimizer=optimizer
    )
    assert (
        len({tuple(trial.params.items()) for trial in found.trials.trials})
        == found.trials.nfev
        == 6
    )
    assert tomllib.loads((tmp_path / "out/best.toml").read_text())["model"] == "linear"


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ("filter = [1, 2]", "Did you mean 'filters'"),
        ("rate = 0.1", "list of choices"),
        ("dropout = {low = 0, high = 2}", "dropout=2"),
        ("max_tokens = [5, 9]", "all trials share"),
        ("dim = [8, 16]", "nothing to search"),
    ],
)
def test_a_bad_space_is_refused(run, tmp_path, space, message):
    (tmp_path / "space.toml").write_text(space)
    with pytest.raises(InputError, match=message):
        run(trials=2, space=tmp_path / "space.toml")


def test_a_users_files_are_not_written_over(run, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match=r"report\.html"):
        run(".", trials=1)


def test_workers_give_the_same_trials(run):
    alone, together = (run(str(jobs), {"model": "linear"}, trials=3, jobs=jobs) for jobs in (1, 2))
    assert [state for _, state, _ in history(together)] == ["complete"] * 3
    assert sorted(history(alone), key=str) == sorted(history(together), key=str)


def test_the_mixing_swarm_mends_a_bad_mix_and_leaves_a_perfect_one(prepare):
    held, settings = prepare("linear", refit=False)
    model, targets = pipeline.fit(held, settings), held.held_out.targets
    truth = targets.truth.toarray()
    good, noise = 4.0 * truth - 2, np.random.default_rng(0).normal(0, 2, truth.shape)
    model.calibration = type(model.calibration)(np.ones(2), np.zeros(10), 0.0, False)
    mended = mix_swarm.tune_mix(model, [good, noise], targets, 0)
    assert mended.calibration.weights[0] > 2 * mended.calibration.weights[1]
    assert mix_swarm.tune_mix(model, [9 * good, good], targets, 0) is model
    model.taxonomy = replace(model.taxonomy, parents={model.classes[0]: model.classes[1]})
    assert mix_swarm.tune_mix(model, [good, noise], targets, 0) is model


def test_a_released_search_resumes_with_all_its_trials(run, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "released" / "search-1", tmp_path / "out")
    records = map(json.loads, (tmp_path / "out" / "journal.jsonl").read_text().splitlines())
    earlier = [record["value"] for record in records if record.get("state") == "complete"]
    found = run(settings={"dim": 8, "filters": 8, "epochs": 1}, trials=4)
    *kept, _ = (trial.value for trial in found.trials.trials)
    assert len(earlier) == 3
    assert kept == earlier
    assert run(settings={"dim": 8, "filters": 8, "epochs": 1}, trials=5).trials.nfev == 5


def test_a_search_folder_holds_no_text_of_any_row(run, train_data, tmp_path):
    run(settings={"model": "linear"}, trials=1)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "Micro-F1" in page
    bare = re.sub("<[^>]*>", "", page)  # an explanation wraps each word in a tag
    assert [text for text in train_data.texts if text in bare] == []
