"""A made-up language of topics and synonyms, and a tiny BERT whose token table knows them."""

import json

import numpy as np
import pytest
import safetensors.numpy
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

TOPICS = ["fruit", "metal", "river", "music"]
WIDTH, LAYERS, HEADS, POSITIONS = 32, 3, 2, 24
_NUMBERS = np.random.default_rng(0).permutation(600).reshape(4, -1)  # so spelling tells nothing
SYNONYMS = {topic: [f"w{n}" for n in own] for topic, own in zip(TOPICS, _NUMBERS, strict=True)}
FILLERS = [f"filler{i}" for i in range(30)]
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "a", "query", *"0123456789", *FILLERS, *TOPICS]
TOKENS += [f"##{digit}" for digit in range(10)] + [w for own in SYNONYMS.values() for w in own]


def _weights(random):
    def normal(*shape, spread=0.08):
        return random.normal(0, spread, shape).astype(np.float32)

    table = normal(len(TOKENS), WIDTH, spread=1)
    for topic, words in SYNONYMS.items():
        rows = list(map(TOKENS.index, words))
        table[rows] = table[TOKENS.index(topic)] + 0.4 * table[rows]
    weights = {
        "embeddings.word_embeddings.weight": table,
        "embeddings.position_embeddings.weight": normal(POSITIONS, WIDTH),
        "embeddings.token_type_embeddings.weight": normal(2, WIDTH),
    }
    square = ["self.query", "self.key", "self.value", "output.dense"]
    shapes = {f"attention.{name}": (WIDTH, WIDTH) for name in square}
    shapes |= {"intermediate.dense": (2 * WIDTH, WIDTH), "output.dense": (WIDTH, 2 * WIDTH)}
    norms = ["embeddings.LayerNorm"]
    for layer in (f"encoder.layer.{index}" for index in range(LAYERS)):
        norms += [f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
        for name, shape in shapes.items():
            weights[f"{layer}.{name}.weight"] = normal(*shape)
            weights[f"{layer}.{name}.bias"] = normal(shape[0])
    for name in norms:
        weights |= {f"{name}.weight": 1 + normal(WIDTH), f"{name}.bias": normal(WIDTH)}
    return weights


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny-bert")
    safetensors.numpy.save_file(_weights(np.random.default_rng(0)), folder / "model.safetensors")
    config = {
        "model_type": "bert",
        "hidden_act": "gelu",
        "hidden_size": WIDTH,
        "intermediate_size": 2 * WIDTH,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": HEADS,
        "max_position_embeddings": POSITIONS,
        "vocab_size": len(TOKENS),
    }
    (folder / "config.json").write_text(json.dumps(config))
    tokenizer = Tokenizer(models.WordPiece({t: i for i, t in enumerate(TOKENS)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(TOKENS[:4])
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


@pytest.fixture(scope="session")
def rows():
    """Texts that name one or two topics by a synonym, most of which a few rows never show."""

    def rows(count, seed, topics=TOPICS):
        random, texts, labels = np.random.default_rng(seed), [], []
        for _ in range(count):
            own = random.choice(topics, 1 + (random.random() < 0.2), replace=False).tolist()
            words = [random.choice(SYNONYMS[topic]) for topic in own]
            words += random.choice(FILLERS, random.integers(2, 7)).tolist()
            texts.append(" ".join(random.permutation(words)))
            labels.append(sorted(own))
        return texts, labels

    return rows


@pytest.fixture(scope="session")
def make(checkpoint, small):
    import mlclf

    return lambda **given: mlclf.make_classifier(**small | {"pretrained": checkpoint} | given)


@pytest.fixture(scope="session")
def cascaded(make, rows):
    """Tests must leave it as it is."""
    return make(min_gain=0, encoder_share=0.4, folds=5).fit(*rows(80, seed=0))


@pytest.fixture
def encoded(monkeypatch):
    """The texts that an encoder's layers are given from now on."""
    from mlclf.inference.reader import Reader

    seen, read = [], Reader.read

    def spy(reader, texts, *others):
        seen.extend(texts if reader.encoder.depth else [])
        return read(reader, texts, *others)

    monkeypatch.setattr(Reader, "read", spy)
    return seen
