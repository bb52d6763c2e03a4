import numpy as np
import pytest
import torch

from mlclf.networks.base import Batch

# Each label has two words of its own, and the rest of a text says nothing.
CUES = {"sport": ["足球", "比赛"], "money": ["股票", "银行"], "food": ["米饭", "饺子"]}
FILLERS = ["今天", "我们", "看到", "很多", "消息", "，", "。", "news"]


def _make_rows(count, most_labels, seed):
    random, texts, labels = np.random.default_rng(seed), [], []
    for _ in range(count):
        own = random.choice(list(CUES), random.integers(1, most_labels + 1), replace=False).tolist()
        words = [*(random.choice(CUES[label]) for label in own), *random.choice(FILLERS, 3)]
        texts.append("".join(random.permutation(words)))
        labels.append(own if most_labels > 1 else own[0])
    return texts, labels


@pytest.fixture(scope="session")
def make_rows():
    return _make_rows


@pytest.fixture(scope="session")
def make_encoder():
    """Saves a tiny random ERNIE, or another family, whose tokenizer knows no capitals."""

    def make(folder, family="ernie"):
        transformers = pytest.importorskip("transformers")
        letters = sorted(set("".join([*FILLERS, *map("".join, CUES.values()), "a"])))
        tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "news", *letters]
        vocabulary = {token: index for index, token in enumerate(tokens)}
        transformers.BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(folder)
        sizes = {"hidden_size": 32, "intermediate_size": 32, "max_position_embeddings": 42}
        config = transformers.AutoConfig.for_model(
            family, vocab_size=len(tokens), num_hidden_layers=1, num_attention_heads=2, **sizes
        )
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def tiny_encoder(make_encoder, tmp_path_factory):
    return make_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def batch_of():
    """A batch from each text's ids, and perhaps each text's marks."""

    def make(texts, marks=None):
        distinct, tokens = torch.tensor([i for text in texts for i in text]).unique(
            return_inverse=True
        )
        offsets = torch.tensor([0, *map(len, texts)]).cumsum(0)
        marks = marks and torch.tensor([mark for text in marks for mark in text], dtype=torch.int32)
        return Batch(distinct.long(), tokens.int(), offsets, marks)

    return make
