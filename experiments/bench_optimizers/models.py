"""Choosing among scikit-learn models and their settings: a conditional space."""

from functools import partial
from typing import Any

from sklearn import datasets
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from experiments.bench_optimizers import peers
from experiments.bench_optimizers.jobs import Job
from experiments.bench_optimizers.matching import Contest, Problem
from optimizers import Choice, Integer, Real

GAMMA = Real(1e-4, 10, log=True)
SVM = {
    "C": Real(1e-2, 1e3, log=True),
    "kernel": Choice(
        {
            "linear": {},
            "rbf": {"gamma": GAMMA},
            "poly": {"gamma": GAMMA, "degree": Integer(2, 4), "coef0": Real(0, 2)},
        }
    ),
}
NEIGHBOURS = {
    "n_neighbors": Integer(1, 50, log=True),
    "weights": Choice(["uniform", "distance"]),
    "p": Integer(1, 2),
}
TREE = {"max_depth": Integer(1, 20, log=True), "min_samples_leaf": Integer(1, 40, log=True)}
FOREST = {"max_features": Real(0.1, 1), "min_samples_leaf": Integer(1, 20, log=True)}
SMALL_FOREST = {"n_estimators": 6, "random_state": 0}

CLASSIFIERS = {
    "svm": (partial(SVC, max_iter=2000), SVM),
    "neighbours": (KNeighborsClassifier, NEIGHBOURS),
    "tree": (partial(DecisionTreeClassifier, random_state=0), TREE),
    "forest": (partial(ExtraTreesClassifier, **SMALL_FOREST), FOREST),
    "linear": (partial(LogisticRegression, max_iter=30), {"C": Real(1e-4, 1e2, log=True)}),
}
REGRESSORS = {
    "svm": (partial(SVR, max_iter=2000), SVM),
    "neighbours": (KNeighborsRegressor, NEIGHBOURS),
    "tree": (partial(DecisionTreeRegressor, random_state=0), TREE),
    "forest": (partial(ExtraTreesRegressor, **SMALL_FOREST), FOREST),
    "linear": (ElasticNet, {"alpha": Real(1e-4, 1, log=True), "l1_ratio": Real(0.05, 1)}),
}


def model_choice(practice: bool) -> Contest:
    made = {"n_samples": 300, "random_state": 0}
    classes = partial(datasets.make_classification, **made)
    tuned_on = {
        "Wine": (datasets.load_wine(return_X_y=True), CLASSIFIERS),
        "Moons": (datasets.make_moons(noise=0.3, **made), CLASSIFIERS),
        "Made up, 3 classes": (classes(n_informative=6, n_classes=3), CLASSIFIERS),
        "Hastie": (datasets.make_hastie_10_2(**made), CLASSIFIERS),
        "Friedman 2": (datasets.make_friedman2(noise=100, **made), REGRESSORS),
        "Sparse": (datasets.make_sparse_uncorrelated(**made), REGRESSORS),
    }
    reported = {
        "Digits": (datasets.load_digits(return_X_y=True), CLASSIFIERS),
        "Breast cancer": (datasets.load_breast_cancer(return_X_y=True), CLASSIFIERS),
        "Iris": (datasets.load_iris(return_X_y=True), CLASSIFIERS),
        "Quantiles": (datasets.make_gaussian_quantiles(n_features=5, **made), CLASSIFIERS),
        "Made up, 2 classes": (classes(n_features=30, n_informative=3, flip_y=0.1), CLASSIFIERS),
        "Diabetes": (datasets.load_diabetes(return_X_y=True), REGRESSORS),
        "Friedman 1": (datasets.make_friedman1(noise=1, **made), REGRESSORS),
        "Friedman 3": (datasets.make_friedman3(noise=0.1, **made), REGRESSORS),
    }
    problems = {name: _problem(*job) for name, job in (tuned_on if practice else reported).items()}
    return Contest("Choosing a model", problems, peers.OPTUNA, 60)


def space_of(models: dict[str, Any]) -> dict[str, Any]:
    return {"model": Choice({name: ranges for name, (_, ranges) in models.items()})}


def _problem(data: Any, models: dict[str, Any]) -> Problem:
    def build(model: str = "svm", **settings: Any) -> Any:
        return models[model][0](**settings)

    space = space_of(models)
    return Problem(space, Job(lambda **_: data, build, {}, space, probabilities=False))
