import io

import numpy as np
import optuna
import pytest
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from optimizers import (
    Choice,
    OptunaSampler,
    PSOFeatureSelector,
    PSOSearchCV,
    Real,
    SettingError,
    importance,
    minimize,
    plots,
)
from optimizers.optuna_space import StudySpace

X, Y = load_iris(return_X_y=True)


def test_search_cv_follows_the_refit_metric():
    space = {"C": Real(1e-4, 100, log=True), "kernel": ["rbf", "linear"]}
    scoring = ["f1_macro", "accuracy"]
    search = PSOSearchCV(
        SVC(), space, n_iter=8, cv=3, scoring=scoring, refit="accuracy", random_state=0
    )
    search = clone(search).fit(X, Y)
    assert len(search.cv_results_["mean_test_f1_macro"]) == 8
    expected = cross_val_score(SVC(**search.best_params_), X, Y, cv=3).mean()
    assert search.best_score_ == -search.result_.fun == pytest.approx(expected)
    assert search.score(X, Y) > 0.95


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_search_cv_passes_over_failures_and_keeps_its_folds():
    space = {"cache_size": [-1, 100, 200, 300]}  # the first is illegal, the rest change nothing
    folds = KFold(3, shuffle=True)
    search = PSOSearchCV(SVC(C=0.05), space, guesses=[{"cache_size": -1}], cv=folds)
    with pytest.warns(FitFailedWarning):
        scores = search.fit(X, Y).cv_results_["split0_test_score"]
    assert len(scores) == 4 and np.isnan(scores[0]) and len(set(scores[1:])) == 1


def test_search_cv_takes_lists_of_dicts_and_scipy_distributions():
    space = [
        {"kernel": ["linear"], "C": stats.loguniform(1e-2, 10)},
        {"kernel": ("poly",), "degree": stats.randint(2, 4), "coef0": np.linspace(0, 1, 5)},
    ]
    search = PSOSearchCV(SVC(), space, n_iter=9, cv=2, random_state=0).fit(X, Y)
    tried = search.cv_results_["params"]
    assert {(p["kernel"], *sorted(p.keys() - {"kernel"})) for p in tried} == {
        ("linear", "C"),
        ("poly", "coef0", "degree"),
    }
    assert all(1e-2 <= p.get("C", 1) <= 10 and p.get("degree", 2) in (2, 3) for p in tried)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        PSOSearchCV(LogisticRegression(), {"C": Real(0.1, 1)}, n_iter=1, cv=2),
        PSOSearchCV(Ridge(), {"alpha": [0.1, 1.0]}, cv=2),
        PSOFeatureSelector(GaussianNB(), n_iter=2, cv=2),
    ]
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_optuna_sampler_maximises_a_mixed_conditional_study():
    def objective(trial):
        x, step = trial.suggest_float("x", -5, 5), trial.suggest_int("step", 10, 50, step=10)
        trial.suggest_float("share", 0, 0.3, step=0.1)
        if trial.suggest_categorical("kind", ["plain", None]) is None:
            return -5 - trial.suggest_int("extra", 1, 9, log=True)
        if x < -4:
            raise optuna.TrialPruned
        return -((x - 2) ** 2) - abs(step - 40) / 10

    study = optuna.create_study(sampler=OptunaSampler(seed=0), direction="maximize")
    study.optimize(objective, n_trials=30)
    assert study.best_value > -0.1


def test_optuna_sampler_learns_which_option_has_which_parameters():
    def objective(trial):
        if trial.suggest_categorical("model", ["net", "tree"]) == "tree":
            return 1 + trial.suggest_float("size", 100, 900) / 1000
        widths = [
            trial.suggest_float(f"width{n}", 0, 1) for n in range(trial.suggest_int("n", 1, 2))
        ]
        return abs(sum(widths) - 1.6) + abs(trial.suggest_float("size", -1, 1) - 0.4)

    study = optuna.create_study(sampler=OptunaSampler(seed=0))
    study.optimize(objective, n_trials=50)
    assert study.best_value < 0.1
    assert all(map(StudySpace(study.trials).explains, study.trials))


@pytest.mark.filterwarnings(
    "ignore::FutureWarning", "ignore::optuna.exceptions.ExperimentalWarning"
)
def test_optuna_sampler_finds_a_feasible_front():
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        return x, x - 4 * (y - 0.8) ** 2

    sampler = OptunaSampler(seed=0, constraints_func=lambda trial: [trial.params["x"] - 0.5])
    study = optuna.create_study(sampler=sampler, directions=["minimize", "maximize"])
    study.optimize(objective, n_trials=24)
    late = [trial.params for trial in study.trials[12:]]
    assert sum(p["x"] <= 0.51 and abs(p["y"] - 0.8) < 0.05 for p in late) >= 9
    assert len(study.best_trials) >= 9 and all(t.params["x"] <= 0.5 for t in study.best_trials)


@pytest.fixture
def table():
    """Thirty features, of which those numbered 3, 11 and 20 make the target."""
    x = np.random.default_rng(0).normal(size=(60, 30))
    return x, x[:, [3, 11, 20]] @ [1, -2, 1.5]


def test_the_selector_finds_the_features_that_matter(table):
    selector = PSOFeatureSelector(Ridge(), n_iter=80, max_features=4, cv=2, random_state=0)
    kept = selector.fit_transform(*table)
    assert selector.get_support(indices=True).tolist() == [3, 11, 20]
    assert selector.best_score_ == pytest.approx(
        cross_val_score(Ridge(), kept, table[1], cv=2).mean()
    )


def test_the_selector_starts_from_votes(table):
    votes = SelectKBest(f_regression)
    selector = PSOFeatureSelector(
        Ridge(), n_iter=30, votes=votes, n_candidates=12, cv=2, random_state=0
    )
    selector.set_params(penalty=0.1).fit(sparse.csr_array(table[0]), table[1])
    assert [trial.params.sum() for trial in selector.result_.trials[:4]] == [12, 6, 3, 2]
    assert selector.get_support(indices=True).tolist() == [3, 11, 20]
    with pytest.raises(SettingError, match="votes must be 30 numbers"):
        selector.set_params(votes=[1, 2]).fit(*table)


def test_importance_and_plots():
    space = {"idle": Choice(["a", "$^$"]), "rate": Real(1e-3, 1, log=True)}
    result = minimize(lambda p: p["rate"], space, budget=30, sampler="random", seed=0)
    shares = importance(result)
    assert list(shares) == ["rate", "idle"] and shares["rate"] > 0.9
    best = plots.plot_convergence(result).axes[0].lines[1].get_ydata()
    assert (len(best), best[-1]) == (30, result.fun)
    assert plots.plot_diversity(result).axes[0].lines[0].get_ydata()[-1] > 0
    assert plots.plot_importance(result).axes[0].patches[0].get_width() == shares["rate"]
    figure = plots.plot_parameters(result)
    figure.savefig(io.BytesIO())
    assert [axes.get_xscale() for axes in figure.axes] == ["linear", "log"]
    assert figure.canvas.manager is None


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("objective", [lambda p: 1.0, lambda p: abs(p["a"] - p["b"])])
def test_importance_is_zero_where_no_parameter_explains_anything(objective):
    result = minimize(objective, {"a": Real(0, 1, step=1), "b": Real(0, 1, step=1)}, budget=4)
    assert importance(result) == {"a": 0, "b": 0}
