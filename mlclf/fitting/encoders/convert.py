"""From a checkpoint's files to an `Encoder`. None of the checkpoint's own code is run."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer, normalizers

from mlclf.errors import InputError
from mlclf.fitting.encoders.layer_graph import layer_graph, quantize
from mlclf.inference.encoder import Card, Encoder

# The architectures that share BERT's layer, and the row at which their positions start.
_FIRST_POSITION = {"bert": 0, "ernie": 0, "roberta": 2, "xlm-roberta": 2, "mpnet": 2}
_RENAMES = {
    r"^(bert|ernie|roberta|mpnet)\.": "",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    r"attention\.(self\.query|attn\.q)": "query",
    r"attention\.(self\.key|attn\.k)": "key",
    r"attention\.(self\.value|attn\.v)": "value",
    r"attention\.(output\.dense|attn\.o)": "merge",
    r"attention\.(output\.)?LayerNorm": "merge_norm",
    r"intermediate\.dense": "up",
    r"output\.dense": "down",
    r"output\.LayerNorm": "down_norm",
}


def convert(folder: Path, name: str, prefix: str = "") -> Encoder:
    try:
        return _convert(folder, name, prefix)
    except InputError:
        raise
    except (KeyError, ValueError, SafetensorError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"Cannot read the encoder {name}: {reason}.") from error


def _convert(folder: Path, name: str, prefix: str) -> Encoder:
    config = _read_json(folder / "config.json")
    kind, epsilon = config["model_type"], config.get("layer_norm_eps", 1e-12)
    if kind not in _FIRST_POSITION or config["hidden_act"] != "gelu":
        kinds = ", ".join(_FIRST_POSITION)
        raise InputError(f"The encoder {name} is a {kind} model. These, with GELU, run: {kinds}.")
    file = safe_open(folder / "model.safetensors", "pt")  # NumPy has no bfloat16
    stored = {_rename(key): key for key in file.keys()}  # noqa: SIM118 - not a mapping

    def read(key: str) -> np.ndarray:
        return file.get_tensor(stored[key]).float().numpy()

    positions = read("embeddings.position_embeddings.weight")[_FIRST_POSITION[kind] :]
    for key in "embeddings.token_type_embeddings.weight", "embeddings.task_type_embeddings.weight":
        positions = positions + (read(key)[0] if key in stored else 0)
    own_length = _read_json(folder / "sentence_bert_config.json").get("max_seq_length")
    length = min(len(positions), own_length or len(positions))
    by_distance = None
    if kind == "mpnet":
        by_distance = read("encoder.relative_attention_bias.weight")[_buckets(length)].T
    layers = []
    for index in range(config["num_hidden_layers"]):
        start = f"encoder.layer.{index}."
        own = {key.removeprefix(start): read(key) for key in stored if key.startswith(start)}
        layers.append(_bytes(layer_graph(own, config["num_attention_heads"], epsilon, by_distance)))
    tokenizer = _read_tokenizer(folder / "tokenizer.json")
    first, *_, last = tokenizer.encode("a").ids
    opening = first, *tokenizer.encode(prefix or _own_prefix(folder), add_special_tokens=False).ids
    by_cls = _read_json(folder / "1_Pooling" / "config.json").get("pooling_mode_cls_token")
    card = Card(name, length, opening, (last,), "cls" if by_cls else "mean", epsilon)
    table, scales = quantize(read("embeddings.word_embeddings.weight"), 127)
    norm = np.stack([read(f"embeddings.LayerNorm.{part}") for part in ("weight", "bias")])
    text = _bytes(tokenizer.to_str().encode())
    return Encoder(card, text, table, scales, positions[:length], norm, tuple(layers))


def _read_tokenizer(path: Path) -> Tokenizer:
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # the library raises nothing narrower
        raise ValueError(f"{path.name}: {error}") from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if "[UNK]" in tokenizer.encode("A").tokens:  # bert-base-chinese knows no capitals
        steps = normalizers.Lowercase(), tokenizer.normalizer
        tokenizer.normalizer = normalizers.Sequence([step for step in steps if step is not None])
    return tokenizer


def _own_prefix(folder: Path) -> str:
    """What Sentence Transformers would put before a text."""
    config = _read_json(folder / "config_sentence_transformers.json")
    prompts = config.get("prompts") or {}
    return prompts.get("classification") or prompts.get(config.get("default_prompt_name"), "")


def _buckets(length: int) -> np.ndarray:
    """MPNet's bucket for each distance: one each up to 8, then on a log scale up to 128."""
    distances = np.arange(1 - length, length)
    sizes = np.abs(distances)
    far = (8 + 2 * np.log2(sizes.clip(8) / 8)).astype(int).clip(max=15)
    return 16 * (distances > 0) + np.where(sizes < 8, sizes, far)


def _rename(key: str) -> str:
    for pattern, replacement in _RENAMES.items():
        key = re.sub(pattern, replacement, key)
    return key


def _read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _bytes(content: bytes) -> np.ndarray:
    return np.frombuffer(content, np.uint8)
