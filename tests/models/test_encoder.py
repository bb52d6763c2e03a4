import json
import logging
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import mlclf
from mlclf.networks.encoder_bilstm import EncoderBiLSTM

NAME = "encoder-bilstm-attention"


@pytest.fixture
def fit(tiny_encoder, make_rows):
    def fit(**settings):
        settings = {"encoder": tiny_encoder, "epochs": 3} | settings
        return mlclf.make_classifier(NAME, **settings).fit(*make_rows(50, 2, seed=0))

    return fit


def test_a_frozen_encoder_reads_each_text_once(fit, monkeypatch):
    read, encode = [], EncoderBiLSTM.encode
    monkeypatch.setattr(
        EncoderBiLSTM,
        "encode",
        lambda own, batch: read.append(len(batch.offsets) - 1) or encode(own, batch),
    )
    fit()
    assert (
        sum(read) == 40 + 5 + 10
    )  # the training texts, those that choose the epoch, and the held-out


@pytest.mark.parametrize("fine_tune", [False, True])
def test_only_fine_tuning_changes_the_encoder(fit, tiny_encoder, fine_tune):
    import transformers

    first = transformers.ErnieModel.from_pretrained(tiny_encoder).get_input_embeddings().weight
    last = fit(fine_tune=fine_tune, precision=32).model_.scorers[0].network.vectors[0]
    assert isinstance(last, transformers.ErnieModel)
    assert torch.equal(first, last.get_input_embeddings().weight) != fine_tune


@pytest.mark.parametrize(("bilstm", "attention"), [(True, False), (False, True), (False, False)])
def test_the_bilstm_and_attention_can_be_switched_off(fit, bilstm, attention):
    classifier = fit(bilstm=bilstm, attention=attention)
    network = classifier.model_.scorers[0].network
    assert (hasattr(network, "recurrent"), hasattr(network, "attention")) == (bilstm, attention)
    together = classifier.predict_proba(["足球", "今天看到很多股票消息"])
    np.testing.assert_allclose(together[:1], classifier.predict_proba(["足球"]), atol=1e-3)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_saved_model_needs_nothing_but_its_folder(fit, make_encoder, tmp_path, family):
    classifier = fit(encoder=make_encoder(tmp_path / "encoder", family), fine_tune=True)
    classifier.save(tmp_path / "model")
    shutil.rmtree(tmp_path / "encoder")
    texts = ["足球 NEWS", "股票" * 100, "\ud800"]
    loaded = mlclf.load(tmp_path / "model")
    assert np.array_equal(loaded.predict_proba(texts), classifier.predict_proba(texts))


def test_capitals_are_lowered_for_it_and_cuts_are_told(fit, caplog):
    classifier = fit()
    assert np.array_equal(classifier.predict_proba(["NEWS"]), classifier.predict_proba(["news"]))
    with caplog.at_level(logging.INFO, "mlclf"):
        classifier.predict(["股票" * 100, "股票"])
    assert "1 texts were cut at 40" in caplog.text


def test_a_folder_without_an_encoder_is_named(fit, tmp_path):
    with pytest.raises(mlclf.InputError, match="Cannot load encoder="):
        fit(encoder=tmp_path)


def test_the_missing_extra_is_named(fit, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(mlclf.InputError, match=r"\.\[transformers\]"):
        fit()


def test_the_encoder_never_reads_a_personal_detail(fit):
    classifier = fit()
    texts = ["足球 a@news.com", "足球 news.news@a.com"]
    tokens = classifier.model_.scorers[0].feed(classifier.model_.read(texts)).views[0].ids
    assert np.array_equal(*np.split(tokens, 2))


def test_a_config_cannot_ask_for_a_kernel_from_the_hub(fit, make_encoder, tmp_path):
    path = Path(make_encoder(tmp_path, "bert"), "config.json")
    wish = dict.fromkeys(["attn_implementation", "_attn_implementation"], "someone/kernel")
    path.write_text(json.dumps(json.loads(path.read_text()) | wish))
    encoder = fit(encoder=tmp_path).model_.scorers[0].network.vectors[0]
    assert encoder.config._attn_implementation == "eager"
