import numpy as np
import pytest

import mlclf
from mlclf.fitting import trainer


@pytest.mark.parametrize("name", ["label-attention", "mca-cl", "han"])
def test_a_batch_in_pieces_learns_as_it_does_whole(name, make_rows, monkeypatch):
    texts, labels = make_rows(40, 2, seed=0)

    def logits():
        settings = {"epochs": 2, "precision": 32, "dropout": 0, "token_dropout": 0}
        settings |= {} if name == "label-attention" else {"batch_norm": False}
        model = mlclf.make_classifier(name, **settings).fit(texts, labels).model_
        return model.scorers[0].logits(model.read(texts))

    whole = logits()
    monkeypatch.setattr(trainer, "PADDED_TOKENS", 64)
    np.testing.assert_allclose(logits(), whole, atol=2e-3)
