"""How much of an encoder a file can afford, in training and in prediction.

Work is counted and not timed, so the same file gives the same model on any machine.
"""

from collections.abc import Mapping
from typing import Any

from mlclf.data.profile import Profile

# Multiplications, of which one core does about 70 billion a second.
TRAINING_WORK = 7e12
_ACCURATE_WORK = 2e13
_FEWEST_LAYERS = 3  # that know more than the token table does
_WORK_PER_TOKEN = 45e6  # the layers that fit in this are read
_PREDICTION_WORK = 14e6  # a token, on average over the texts
_FEW_ROWS = 250  # with fewer, the quick members are unsure of nearly every text
_SMALL_FILE = 5000  # rows, up to which the encoder is tried even if texts must be cut short
MOST_ROWS = 30_000  # that a head learns from: it is dense, and gains little from more
_FEWEST_TOKENS, _MOST_TOKENS = 128, 2048
_FROM_TABLE = {"vectors": "pretrained", "vector_rate": 5e-3}  # good vectors need little change


def layer_work(width: int) -> float:
    """Of one token in one layer."""
    return 12.0 * width**2


def layers_afforded(profile: Profile, width: int) -> int:
    """How many layers `preset=accurate` can run over the whole of the texts that it learns from."""
    tokens = min(profile.rows, MOST_ROWS) * min(profile.length + 2, _MOST_TOKENS)
    return int(_ACCURATE_WORK / layer_work(width) / tokens)


def defaults(profile: Profile, given: Mapping[str, Any]) -> dict[str, Any]:
    if profile.encoder is None:
        return {}
    from_table = given.get("vectors", "pretrained") == "pretrained"
    reading = _accurate if given.get("preset") == "accurate" else _usual
    return (_FROM_TABLE if from_table else {}) | reading(profile, *profile.encoder)


def _usual(profile: Profile, layers: int, width: int) -> dict[str, Any]:
    every_text = profile.rows < _FEW_ROWS
    depth = layers if every_text else min(layers, int(_WORK_PER_TOKEN / layer_work(width)))
    work = max(depth, 1) * layer_work(width)
    share = 1.0 if every_text else round(min(_PREDICTION_WORK / work, 0.5), 2)
    tokens = int(TRAINING_WORK / work / profile.rows)
    if tokens < profile.length and profile.rows > _SMALL_FILE:
        return {"encoder_share": share}
    tokens = min(max(tokens, _FEWEST_TOKENS), _MOST_TOKENS)
    return {"encoder_depth": depth, "encoder_tokens": tokens, "encoder_share": share}


def _accurate(profile: Profile, layers: int, width: int) -> dict[str, Any]:
    """Never less than the default would read, and of every text."""
    usual, depth = _usual(profile, layers, width), min(layers, layers_afforded(profile, width))
    deeper = depth >= max(usual.get("encoder_depth", 0), min(layers, _FEWEST_LAYERS))
    return ({"encoder_depth": depth} if deeper else usual) | {"encoder_share": 1.0}
