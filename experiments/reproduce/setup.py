"""The models under study, and the sizes at which a study runs."""

import tempfile
from typing import Any, NamedTuple

from mlclf import TextClassifier
from mlclf.data import Dataset
from mlclf.search import Options, search

MODELS = "text-cnnm", "label-attention", "centroid"


class Size(NamedTuple):
    rows: int | None  # of the training and of the test texts
    seeds: int
    swarm: dict[str, Any]  # settings of the paper recipe


SIZES = {
    "quick": Size(1_000, 3, {"particles": 10, "iterations": 10, "top_particles": 2}),
    "full": Size(None, 3, {}),
}


class Point(NamedTuple):
    """One measurement. A table has a row per `x` and a column per `series`; so has its chart."""

    figure: str
    series: str
    x: Any
    value: float


class Case(NamedTuple):
    train: Dataset
    test: Dataset
    size: Size
    seed: int

    def fit(self, model: str, train: Dataset | None = None) -> TextClassifier:
        """Text-CNNM goes through the paper recipe, swarm and all."""
        data = train or self.train
        if model != "text-cnnm":
            return TextClassifier(model, seed=self.seed).fit(data.texts, data.labels)
        with tempfile.TemporaryDirectory() as folder:
            options, settings = Options(recipe="paper"), self.size.swarm
            found = search(
                data.texts, data.labels, folder, options, seed=self.seed, **settings
            ).classifier
        return found.adopt(found.model_)
