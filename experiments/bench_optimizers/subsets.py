"""Feature subsets: a classifier's validation error, plus a small price for each feature."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn import datasets
from sklearn.preprocessing import PolynomialFeatures, scale

from experiments.bench_optimizers import peers
from experiments.bench_optimizers.matching import Contest, Problem
from optimizers import Bits

Data = tuple[np.ndarray, np.ndarray]
# (training rows, their classes as 0/1 columns, rows to classify) to a score for each class
Classifier = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

MAX_ROWS = 400
PRICE = 0.01  # of all the features together, as most papers on swarms for features have it


def neighbours(x: np.ndarray, classes: np.ndarray, new: np.ndarray) -> np.ndarray:
    distances = np.square(x).sum(axis=1) - 2 * new @ x.T
    return classes[distances.argpartition(5, axis=1)[:, :5]].sum(axis=1)


def ridge(x: np.ndarray, classes: np.ndarray, new: np.ndarray) -> np.ndarray:
    return new @ np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ classes) + classes.mean(axis=0)


def centroids(x: np.ndarray, classes: np.ndarray, new: np.ndarray) -> np.ndarray:
    means = x.T @ classes / classes.sum(axis=0)
    return 2 * new @ means - np.square(means).sum(axis=0)


def subsets(practice: bool) -> Contest:
    digits, wine = datasets.load_digits(return_X_y=True), datasets.load_wine(return_X_y=True)
    cancer = datasets.load_breast_cancer(return_X_y=True)
    tuned_on = {
        "Digits, 64, centroids": (digits, centroids),
        "Cancer and noise, 80, neighbours": (_with_noise(cancer, 80), neighbours),
        "Made up, 50, neighbours": (_made_up(50, 8, 2), neighbours),
        "Made up, 100, ridge": (_made_up(100, 15, 3), ridge),
        "Made up, 150, neighbours": (_made_up(150, 10, 3), neighbours),
        "Made up, 200, centroids": (_made_up(200, 30, 4), centroids),
    }
    reported = {
        "Digits, 64, neighbours": (digits, neighbours),
        "Digits and noise, 128, ridge": (_with_noise(digits, 128), ridge),
        "Cancer and noise, 100, ridge": (_with_noise(cancer, 100), ridge),
        "Wine's products, 104, centroids": (_products(wine), centroids),
        "Wine and noise, 50, neighbours": (_with_noise(wine, 50), neighbours),
        "Made up, 60, ridge": (_made_up(60, 12, 4), ridge),
        "Made up, 120, centroids": (_made_up(120, 20, 2), centroids),
        "Made up, 200, neighbours": (_made_up(200, 20, 2), neighbours),
    }
    problems = {name: _problem(*job) for name, job in (tuned_on if practice else reported).items()}
    return Contest("Feature subsets", problems, {"GA": peers.ga, "BinaryPSO": peers.bpso}, 1000)


def _problem(data: Data, classify: Classifier) -> Problem:
    rows = np.random.default_rng(0).permutation(len(data[1]))[:MAX_ROWS]
    x, y = scale(data[0][rows]), data[1][rows]
    return Problem(Bits(x.shape[1]), partial(_losses, x, y, classify))


def _losses(x: np.ndarray, y: np.ndarray, classify: Classifier, masks: np.ndarray) -> list[float]:
    """By two-fold cross-validation."""
    classes, halves = np.eye(y.max() + 1)[y], (slice(0, None, 2), slice(1, None, 2))

    def error(kept: np.ndarray, train: slice, test: slice) -> float:
        return np.mean(classify(kept[train], classes[train], kept[test]).argmax(axis=1) != y[test])

    return [
        (error(x[:, mask], *halves) + error(x[:, mask], *halves[::-1])) / 2 + PRICE * mask.mean()
        for mask in masks.astype(bool)
    ]


def _made_up(features: int, informative: int, classes: int) -> Data:
    shape = {"n_informative": informative, "n_redundant": informative // 2, "n_classes": classes}
    return datasets.make_classification(MAX_ROWS, features, random_state=features, **shape)


def _with_noise(data: Data, features: int) -> Data:
    x, y = data
    return np.hstack([x, np.random.default_rng(0).normal(size=(len(x), features - x.shape[1]))]), y


def _products(data: Data) -> Data:
    return PolynomialFeatures(include_bias=False).fit_transform(scale(data[0])), data[1]
