"""The converted encoder against the checkpoint's own implementation."""

import json
import shutil

import numpy as np
import pytest
import torch

from mlclf.errors import InputError
from mlclf.fitting.encoders import fetch
from mlclf.fitting.reading import Reading
from mlclf.inference.reader import unit


@pytest.fixture
def copy(checkpoint, tmp_path):
    return shutil.copytree(checkpoint, tmp_path / "copy")


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta", "mpnet"])
def test_every_layer_gives_the_states_that_transformers_gives(copy, kind):
    transformers = pytest.importorskip("transformers")
    own = json.loads((copy / "config.json").read_text()) | {"model_type": kind}
    sizes = {"max_position_embeddings": 160, "initializer_range": 0.15}
    torch.manual_seed(0)
    reference = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(**own | sizes))
    if kind == "mpnet":
        reference.encoder.relative_attention_bias.weight.data.normal_(std=2)
    reference.eval().save_pretrained(copy)
    batch = np.random.default_rng(0).integers(4, 600, (2, 150))
    with torch.no_grad():
        expected = reference(torch.from_numpy(batch), output_hidden_states=True).hidden_states
    for ours, theirs in zip(fetch.load(str(copy)).states(batch), expected, strict=True):
        assert np.vecdot(unit(ours), unit(theirs.numpy())).min() > 0.995


def test_a_text_has_the_same_features_in_any_batch(checkpoint, rows):
    texts = [*rows(200, seed=1)[0], "", "filler1 " * 90]
    reader = Reading(fetch.load(str(checkpoint)), [["fruit"], ["metal"]], texts).reader(3, 500)
    together = reader.read(texts)
    for row in 0, 77, 200, 201:
        for all_of, alone in zip(together, reader.read([texts[row]]), strict=True):
            np.testing.assert_array_equal(all_of[row], alone[0])


def test_a_long_text_is_read_to_its_end_in_windows(checkpoint):
    encoder = fetch.load(str(checkpoint))
    text = "filler1 " * 100 + "fruit"
    (ids,) = encoder.tokenize([text], 500)
    windows = encoder.windows(ids)
    assert max(map(len, windows)) <= 24
    assert [token for window in windows for token in window[encoder.content]] == ids
    reading = Reading(encoder, [["fruit"], ["metal"]], ["filler2 filler3"] * 8)
    whole, cut = (reading.reader(0, most).read([text]).likeness[0, 1, 0] for most in (500, 50))
    assert whole > 0.99 > 0.7 > cut


def test_a_model_s_own_prefix_pooling_and_length_hold(copy):
    (copy / "1_Pooling").mkdir()
    (copy / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    (copy / "sentence_bert_config.json").write_text('{"max_seq_length": 10}')
    prompts = {"prompts": {"any": "query"}, "default_prompt_name": "any"}
    (copy / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    encoder = fetch.load(str(copy))
    first, second = encoder.windows(encoder.tokenize(["fruit " * 8], 100)[0])
    spelt = encoder.tokenizer.decode(first, skip_special_tokens=False)
    assert spelt == "[CLS] query fruit fruit fruit fruit [SEP]"
    *_, states = encoder.states(np.array([second]))
    np.testing.assert_array_equal(encoder.summary(states), states[:, 0])


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("tokenizer.json", "{}", "tokenizer.json"),
        ("model.safetensors", "not weights", "Cannot read the encoder copy"),
        ("config.json", '{"model_type": "gpt2"}', "is a gpt2 model"),
        ("config.json", "{}", "lacks 'model_type'"),
    ],
)
def test_a_folder_that_is_no_encoder_is_refused(copy, file, content, message):
    (copy / file).unlink()
    if content:
        (copy / file).write_text(content)
    with pytest.raises(InputError, match=message):
        fetch.load(str(copy))
