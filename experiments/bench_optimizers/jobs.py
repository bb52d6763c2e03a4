"""Real tuning jobs: scikit-learn models on its bundled data, scored by cross-validation."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.base import is_classifier
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor

from experiments.bench_optimizers import peers
from experiments.bench_optimizers.matching import Problem
from experiments.bench_optimizers.tables import Table, trials_to_match
from optimizers import Choice, Integer, Real, minimize
from optimizers.dimensions import Dimension

MAX_ROWS = 450
# A fit that diverges gets this loss, so that every sampler sees the same finite number.
WORST_LOSS = 10.0


@dataclass
class Job:
    """Scores log loss where the model gives probabilities, else error rate or squared error."""

    load: Callable[..., Any]
    model: Callable[..., Any]
    fixed: dict[str, Any]
    space: dict[str, Dimension]
    probabilities: bool = True

    @cached_property
    def data(self) -> tuple[np.ndarray, np.ndarray]:
        x, y = self.load(return_X_y=True)
        rows = np.random.default_rng(0).permutation(len(y))[:MAX_ROWS]
        return scale(x[rows]), y[rows] if is_classifier(self.model()) else scale(y[rows])

    def __call__(self, params: dict[str, Any]) -> float:
        try:
            with warnings.catch_warnings(action="ignore"):
                losses = [self._loss(params, *fold) for fold in KFold(3).split(self.data[0])]
        except ValueError:
            return WORST_LOSS
        return min(float(np.mean(losses)), WORST_LOSS)

    def _loss(self, params: dict[str, Any], train: np.ndarray, test: np.ndarray) -> float:
        x, y = self.data
        model = self.model(**self.fixed, **params).fit(x[train], y[train])
        if self.probabilities and hasattr(model, "predict_proba"):
            return log_loss(y[test], model.predict_proba(x[test]), labels=model.classes_)
        guesses = model.predict(x[test])
        return np.mean(guesses != y[test] if is_classifier(model) else (guesses - y[test]) ** 2)


def _log(low: float, high: float) -> Real:
    return Real(low, high, log=True)


SVM_SPACE: dict[str, Dimension] = {
    "C": _log(1e-3, 1e3),
    "gamma": _log(1e-5, 1),
    "kernel": Choice(["rbf", "poly", "sigmoid"]),
    "degree": Integer(2, 5),
    "coef0": Real(0, 2),
}
MLP_SPACE: dict[str, Dimension] = {
    "hidden_layer_sizes": Integer(4, 64, log=True),
    "activation": Choice(["logistic", "tanh", "relu"]),
    "learning_rate_init": _log(1e-4, 1),
    "alpha": _log(1e-6, 10),
    "batch_size": Integer(32, 100, log=True),
    "beta_1": Real(0, 0.99),
}
SGD_SPACE: dict[str, Dimension] = {
    "alpha": _log(1e-6, 10),
    "eta0": _log(1e-5, 1),
    "learning_rate": Choice(["constant", "invscaling", "optimal"]),
    "penalty": Choice(["l1", "l2", "elasticnet"]),
    "l1_ratio": Real(0, 1),
    "max_iter": Integer(2, 30, log=True),
}
SEEDED = {"random_state": 0}

# The defaults were tuned on these.
PRACTICE_JOBS = {
    "SVR, diabetes": Job(
        datasets.load_diabetes, SVR, {"max_iter": 2000}, {**SVM_SPACE, "epsilon": _log(0.01, 2)}
    ),
    "Tree, diabetes": Job(
        datasets.load_diabetes,
        DecisionTreeRegressor,
        SEEDED,
        {
            "max_depth": Integer(1, 20, log=True),
            "min_samples_leaf": Integer(1, 100, log=True),
            "max_features": Real(0.1, 1),
            "splitter": Choice(["best", "random"]),
            "ccp_alpha": _log(1e-5, 0.3),
        },
    ),
    "SGD, breast cancer": Job(
        datasets.load_breast_cancer, SGDClassifier, {**SEEDED, "loss": "log_loss"}, SGD_SPACE
    ),
    "MLP, wine": Job(datasets.load_wine, MLPClassifier, {**SEEDED, "max_iter": 5}, MLP_SPACE),
}

# These are only reported.
JOBS = {
    "SVC, digits": Job(datasets.load_digits, SVC, {"max_iter": 2000}, SVM_SPACE),
    "MLP, digits": Job(datasets.load_digits, MLPClassifier, {**SEEDED, "max_iter": 5}, MLP_SPACE),
    "Boosting, diabetes": Job(
        datasets.load_diabetes,
        GradientBoostingRegressor,
        {**SEEDED, "n_estimators": 12},
        {
            "learning_rate": _log(0.005, 1),
            "max_depth": Integer(1, 6),
            "min_samples_leaf": Integer(1, 100, log=True),
            "subsample": Real(0.2, 1),
            "max_features": Choice(["sqrt", 0.6, None]),
        },
    ),
    "SGD, wine": Job(datasets.load_wine, SGDClassifier, {**SEEDED, "loss": "log_loss"}, SGD_SPACE),
    "Kernel ridge, diabetes": Job(
        datasets.load_diabetes,
        KernelRidge,
        {},
        {
            "alpha": _log(1e-5, 100),
            "gamma": _log(1e-4, 10),
            "kernel": Choice(["rbf", "laplacian", "poly"]),
            "degree": Integer(1, 4),
        },
    ),
}


def real(trials: int, seeds: int, practice: bool) -> Table:
    table = Table(
        f"Real tuning jobs, mean best loss after {trials} trials, {seeds} seeds",
        ["Job", "Optuna's TPE", "`minimize`", "Difference ± standard error", "Trials to match TPE"],
    )
    for name, job in (PRACTICE_JOBS if practice else JOBS).items():
        results = [minimize(job, job.space, budget=trials, seed=seed) for seed in range(seeds)]
        ours = np.array([[step.best for step in result.history] for result in results])
        studies = [peers.tpe(Problem(job.space, job), trials, seed) for seed in range(seeds)]
        rival = np.minimum.accumulate(studies, axis=1)
        gaps = ours[:, -1] - rival[:, -1]
        table.add(
            name,
            f"{rival[:, -1].mean():.4f}",
            f"{ours[:, -1].mean():.4f}",
            f"{gaps.mean():+.4f} ± {gaps.std() / np.sqrt(max(1, seeds - 1)):.4f}",
            trials_to_match(ours, rival),
        )
    return table
