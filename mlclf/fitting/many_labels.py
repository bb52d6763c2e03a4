"""The defaults for so many labels that scoring each of them for each text would take too long."""

from collections.abc import Mapping
from typing import Any

from mlclf.data.profile import Profile

_MANY_LABELS, _MANY_CELLS = 2_000, 10_000_000
_LISTED, _LISTED_IF_FAST, _LISTED_FOR_EACH_TRUE = 64, 32, 4
_FEW_ROWS = 20_000  # past this, the held-out rows are too small a part to repay a refit
_MOST_TOKENS = 4_000_000  # for which both kinds of token fit in memory


def defaults(model: str, profile: Profile, flat: Mapping[str, Any]) -> dict[str, Any]:
    """For the `linear` model, and for one with a wide path, which then stands alone."""
    many = profile.labels > _MANY_LABELS and profile.rows * profile.labels > _MANY_CELLS
    if not (many and flat.get("wide", model == "linear") and flat.get("shortlist", 1)):
        return {}
    listed = _LISTED_IF_FAST if flat.get("preset") == "fast" else _LISTED
    own: dict[str, Any] = {
        "shortlist": max(listed, round(_LISTED_FOR_EACH_TRUE * profile.labels_each)),
        "label_aware": True,
        "keep_features": 1.0,  # each label needs terms of its own
        "refit": profile.rows < _FEW_ROWS,
    }
    if model != "linear":
        own |= {"ensemble": 0, "partner": "none"}
    if flat.get("vectors") != "pretrained":
        own["pretrained"] = "none"
    if profile.rows * profile.length > _MOST_TOKENS:
        own["tokens"] = "chars" if profile.chinese > 0.5 else "words"
    return own
