import numpy as np
import pytest

import mlclf

_WORDS = (
    "volcano glacier orbit comet nebula basalt magma tundra quasar fossil delta canyon "
    "火山 冰川 轨道 彗星 星云 岩浆 苔原 化石 峡谷"
)


@pytest.fixture(scope="session")
def saved(train_data, tmp_path_factory):
    """The folder of a quick model of the sample. Tests must leave it as it is."""
    folder = tmp_path_factory.mktemp("labelling") / "model"
    mlclf.TextClassifier("linear").fit(train_data).save(folder)
    return folder


@pytest.fixture
def model(saved):
    return mlclf.load(saved)


@pytest.fixture(scope="session")
def off_topic():
    """Texts on another subject, each with one word that speaks strongly for a label."""
    random = np.random.default_rng(0)
    return [" ".join([*random.choice(_WORDS.split(), 14), "refund 退款"]) for _ in range(60)]
