"""How much of an encoder a file can afford, in training and in prediction.

Work is counted and not timed, so the same file gives the same model on any machine.
"""

from collections.abc import Mapping
from typing import Any

from mlclf.data.profile import Profile

# Multiplications, of which one core does about 70 billion a second.
TRAINING_WORK = 7e12
_WORK_PER_TOKEN = 45e6  # the layers that fit in this are read
_PREDICTION_WORK = 14e6  # a token, on average over the texts
_FEW_ROWS = 250  # with fewer, the quick members are unsure of nearly every text
_SMALL_FILE = 5000  # rows, up to which the encoder is tried even if texts must be cut short
_FEWEST_TOKENS, _MOST_TOKENS = 128, 2048
_FROM_TABLE = {"vectors": "pretrained", "vector_rate": 5e-3}  # good vectors need little change


def layer_work(width: int) -> float:
    """Of one token in one layer."""
    return 12.0 * width**2


def defaults(profile: Profile, given: Mapping[str, Any]) -> dict[str, Any]:
    if profile.encoder is None:
        return {}
    (layers, width), rows = profile.encoder, profile.rows
    accurate = given.get("preset") == "accurate"
    every_text = accurate or rows < _FEW_ROWS
    depth = layers if every_text else min(layers, int(_WORK_PER_TOKEN / layer_work(width)))
    work = max(depth, 1) * layer_work(width)
    tokens = int(TRAINING_WORK * (10 if accurate else 1) / work / rows)
    too_costly = tokens < profile.length and rows > _SMALL_FILE and not accurate
    from_table = given.get("vectors", "pretrained") == "pretrained"
    return (_FROM_TABLE if from_table else {}) | {
        "encoder_depth": 0 if too_costly else depth,
        "encoder_tokens": _MOST_TOKENS
        if too_costly
        else min(max(tokens, _FEWEST_TOKENS), _MOST_TOKENS),
        "encoder_share": 1.0 if every_text else round(min(_PREDICTION_WORK / work, 0.5), 2),
    }
