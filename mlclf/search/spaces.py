"""What a search may vary: a model's own space, or one from a TOML file."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mlclf import catalog
from mlclf.data import read_toml
from mlclf.data.profile import Profile
from mlclf.errors import InputError
from mlclf.fitting import configuration
from mlclf.fitting.members.svm import COSTS
from mlclf.fitting.stages import Settings
from mlclf.settings import keys
from mlclf.text.corpus import TextSettings
from optimizers import Choice, Integer, Real, SettingError

Space = dict[str, Real | Choice]

_PARTNER_LENGTH = 100  # tokens; on longer texts a recurrent network would eat the budget
_VARIANTS_ON_GPU = 8  # one small network leaves a GPU nearly idle


def model_space(settings: Settings, profile: Profile) -> Space:
    """The model's space, widened where it must be to hold its defaults for this data."""
    entry, defaults, mix = catalog.find(settings.model), settings.record, settings.ensemble
    space = entry.spec.space(entry)
    if entry.network_path:
        epochs = settings.training.epochs
        space["epochs"] = Integer(max(1, epochs * 2 // 3), epochs * 3 // 2 + 1)
        space = (space if mix.ensemble else {}) | ({"cost": COSTS} if mix.wide else {})
        if settings.vectors.vectors not in ("random", "word2vec"):
            space.pop("dim", None)  # a file of vectors sets it
        if mix.wide and mix.ensemble and profile.length < _PARTNER_LENGTH:
            space["partner"] = Choice(["none", "rcnn", "label-attention"])
        if "variants" in defaults and mix.ensemble and _on_gpu(settings):
            space["variants"] = Choice([_VARIANTS_ON_GPU])
            defaults = defaults | {"variants": _VARIANTS_ON_GPU}
    free = (key for key in space if key not in entry.switches)
    return {key: _holding(space[key], defaults[key]) for key in free}


def read_space(path: Path, model: str) -> Space:
    """A list is a choice, and a table of `low`, `high` and perhaps `log` is a range."""
    space = {}
    for key, value in read_toml(path).items():
        if key in (*keys(TextSettings), "metric", "device", "refit", "folds", "taxonomy"):
            raise InputError(f"{path}: all trials share {key}, so give it with --set.")
        try:
            space[key] = _dimension(key, value, model)
        except (SettingError, InputError) as error:
            raise InputError(f"{path}, {key}: {error}") from None
    return space


def first_guesses(space: Space, settings: Settings) -> list[dict[str, Any]]:
    """The defaults that lie in the space, then changes that can reuse their networks."""

    def inside(key: str, value: Any) -> bool:
        return key in space and _holding(space[key], value) is space[key]

    start = {key: value for key, value in settings.record.items() if inside(key, value)}
    costs = [("cost", settings.svm.cost * factor) for factor in (1 / 3, 3) if "cost" in start]
    changes = [*costs, ("partner", "rcnn"), ("partner", "label-attention")]
    return [start, *(start | {key: value} for key, value in changes if inside(key, value))]


def _on_gpu(settings: Settings) -> bool:
    from mlclf.networks.devices import find_device

    return find_device(settings.general.device).type == "cuda"


def _dimension(key: str, value: Any, model: str) -> Real | Choice:
    def typed(option: Any) -> Any:
        return configuration.check(model, {key: option})[key]

    if isinstance(value, list):
        return Choice(map(typed, value))
    if isinstance(value, Mapping) and value.keys() - {"log"} == {"low", "high"}:
        low, high = typed(value["low"]), typed(value["high"])
        whole = isinstance(low, int) and isinstance(high, int)
        return (Integer if whole else Real)(low, high, bool(value.get("log")))
    raise InputError("give a list of choices, or { low = ..., high = ..., log = true }.")


def _holding(dimension: Real | Choice, value: Any) -> Real | Choice:
    if isinstance(dimension, Choice):
        return dimension if value in dimension.options else Choice([*dimension.options, value])
    if value is not None and dimension.low <= value <= dimension.high:
        return dimension
    if not value:  # no logarithmic range holds zero
        return replace(dimension, low=0, log=False)
    return replace(dimension, low=min(dimension.low, value), high=max(dimension.high, value))
