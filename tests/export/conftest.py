import pytest

import mlclf
from mlclf.export import export, lessons


@pytest.fixture(scope="package", autouse=True)
def few_splices():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lessons, "_SPLICES_A_ROW", 2)
        yield


@pytest.fixture(scope="package")
def source(train_data, tmp_path_factory):
    """The folder of a quick model, with a rule for review."""
    classifier = mlclf.TextClassifier(preset="fast").fit(train_data.take(range(450)))
    mlclf.retune(classifier, train_data.take(range(450, len(train_data))), min_precision=0.85)
    classifier.save(folder := tmp_path_factory.mktemp("source"))
    return folder


@pytest.fixture(scope="package")
def shipped(few_splices, source, train_data, tmp_path_factory):
    """Its export's folder. Tests must leave it as it is."""
    folder = tmp_path_factory.mktemp("export") / "shipped"
    export(mlclf.load(source), train_data, folder=folder)
    return folder
