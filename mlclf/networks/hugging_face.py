"""Pretrained encoders and their tokenizers: from Hugging Face or a folder, and as plain arrays."""

import json
import logging
from itertools import chain
from typing import Any

import numpy as np

from mlclf.errors import InputError, import_extra
from mlclf.inference.scorers.base import Arrays
from mlclf.text.corpus import Corpus
from mlclf.text.privacy import hide_details, name_placeholders
from mlclf.text.vocabulary import Packed

log = logging.getLogger(__name__)

_TEXTS_AT_ONCE = 2_000
# Left to itself or to a model's config, transformers may fetch compiled layers and run them.
_LOCAL_CODE_ONLY = {"trust_remote_code": False, "attn_implementation": "eager"}


def fetch(name: str, max_tokens: int) -> tuple[Any, Any]:
    """A transformers model, and its `tokenizers.Tokenizer`, which cuts what it cannot read."""
    transformers = import_extra("transformers", "transformers")
    from tokenizers import normalizers

    try:
        encoder = transformers.AutoModel.from_pretrained(
            name, use_kernels=False, **_LOCAL_CODE_ONLY
        ).float()
        wrapper = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Cannot load encoder={name!r}: {reason}") from error
    if encoder.config.is_encoder_decoder or not wrapper.is_fast:
        raise InputError(f"encoder={name!r} must be like BERT: no decoder, and a fast tokenizer.")
    tokenizer = wrapper.backend_tokenizer
    if len(tokenizer.get_vocab()) <= len(wrapper.all_special_tokens):
        raise InputError(f"encoder={name!r} has no tokenizer files.")
    if wrapper.unk_token_id in tokenizer.encode("A").ids:  # bert-base-chinese knows no capitals
        steps = [normalizers.Lowercase(), tokenizer.normalizer]
        tokenizer.normalizer = normalizers.Sequence([step for step in steps if step is not None])
    specials = tokenizer.num_special_tokens_to_add(False)
    # RoBERTa keeps two of its positions for padding.
    positions = getattr(encoder.config, "max_position_embeddings", wrapper.model_max_length) - 2
    tokenizer.enable_truncation(min(max_tokens + specials, positions, wrapper.model_max_length))
    tokenizer.no_padding()
    return encoder, tokenizer


def describe(encoder: Any, tokenizer: Any) -> Arrays:
    """All but the weights, as JSON in arrays of bytes."""
    texts = {"config": encoder.config.to_json_string(), "tokenizer": tokenizer.to_str()}
    return {name: np.frombuffer(text.encode(), np.uint8) for name, text in texts.items()}


def rebuild_encoder(arrays: Arrays) -> Any:
    """What `describe` described, with random weights. It needs no network and no other file."""
    transformers = import_extra("transformers", "transformers")
    config = transformers.AutoConfig.for_model(**json.loads(arrays["config"].tobytes()))
    return transformers.AutoModel.from_config(config, **_LOCAL_CODE_ONLY).float()


def rebuild_tokenizer(arrays: Arrays) -> Any:
    tokenizers = import_extra("tokenizers", "transformers")
    return tokenizers.Tokenizer.from_str(arrays["tokenizer"].tobytes().decode())


def tokenize(tokenizer: Any, corpus: Corpus, hide_personal: bool) -> Packed:
    """The tokenizer's ids plus 1, since 0 stands for a hidden token."""
    rows, cut = [], 0
    for first in range(0, len(corpus), _TEXTS_AT_ONCE):
        texts = corpus.texts[first : first + _TEXTS_AT_ONCE]
        if hide_personal:
            texts = [
                name_placeholders(hide_details(text, corpus.folding.version)) for text in texts
            ]
        valid = [text.encode(errors="ignore").decode() for text in texts]  # no lone surrogate
        for encoding in tokenizer.encode_batch_fast(valid):
            rows.append(encoding.ids)
            cut += bool(encoding.overflowing)
    if cut:
        limit = tokenizer.truncation["max_length"]
        log.info(f"{cut:,} texts were cut at {limit} of the encoder's tokens.")
    return Packed(np.fromiter(chain(*rows), np.int32) + 1, np.cumsum([0, *map(len, rows)]))
