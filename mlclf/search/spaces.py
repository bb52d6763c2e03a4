"""What a search may vary: a model's own space, or one from a TOML file."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mlclf import catalog
from mlclf.data import read_toml
from mlclf.data.profile import Profile
from mlclf.errors import InputError
from mlclf.fitting import configuration, teaching
from mlclf.fitting.members.svm import COSTS
from mlclf.fitting.stages import PretrainedSettings, Settings
from mlclf.inference.decisions import DecisionSettings
from mlclf.search.job import Job, Options
from mlclf.settings import keys
from mlclf.text.corpus import TextSettings
from mlclf.text.vectors import NAMED_VECTORS
from optimizers import Choice, Integer, Real, SettingError

Space = dict[str, Real | Choice]

_FEW_ROWS = 3000  # with more, `train` seldom keeps the encoder's layers
_VARIANTS_ON_GPU = 8  # one small network leaves a GPU nearly idle
_SHARED_WITH_A_PARTNER = {
    *("seed", "device", "refit", "folds", "precision", "taxonomy", "epochs"),
    *keys(PretrainedSettings),
    *keys(TextSettings),
    *keys(DecisionSettings),
}
_LARGE = 20_000_000  # bytes: more than the quick members take, and enough for a small encoder
_FEWEST_TERMS, _TERM_BYTES = 100, 10
_WIDE: Space = {"cost": COSTS, "label_aware": Choice([True, False])}
_REGULARISED = {"dim": 128, "vector_dropout": 0.5, "positive_weight": 10.0, "weight_decay": 0.1}
_SMALL_NETWORKS: Space = {
    "dim": Choice([8, 16, 32, 64, 128], ordered=True),
    "filters": Choice([16, 32, 64, 128], ordered=True),
    "kernel_sizes": Choice([(1,), (1, 2), (1, 2, 3)], ordered=True),
    # The default rates suit the default size.
    "rate": Real(2e-3, 2e-2, log=True),
    "vector_rate": Real(2e-3, 5e-2, log=True),
    "vector_dropout": Real(0, 0.5),
}


def space_of(job: Job) -> Space:
    """The user's space or the model's, less the settings that the user gave."""
    settings, profile = job.settings(), job.task.profile
    if job.options.space:
        space = read_space(job.options.space, job.model)
    elif job.options.constrained:
        space = small_space(settings, profile, job.options)
    else:
        space = model_space(settings, profile)
        if settings.pretrained.teach and teaching.pool_of(job.validation):
            space.pop("epochs", None)  # the range is for the labelled rows alone
        if job.given.keys() - _SHARED_WITH_A_PARTNER:
            space.pop("partner", None)  # at its own defaults, it would go against what was given
    if not (space := _without(space, job.given)):
        raise InputError("The given settings leave nothing to search. Use `mlclf train`.")
    return space


def small_space(settings: Settings, profile: Profile, options: Options) -> Space:
    """What trades a model's score against its size and speed."""
    entry, mix = catalog.find(settings.model), settings.ensemble
    room = options.limits.max_size or _LARGE
    most_terms = min(max(room // _TERM_BYTES, 2 * _FEWEST_TERMS), 100_000)
    space: Space = {"tokens": Choice(["both", "words", "chars"])}
    space["keep_features"] = Integer(_FEWEST_TERMS, most_terms, log=True)
    if "cost" in entry.spec.space(entry) or mix.wide:
        space["cost"] = Real(0.2, 3, log=True)
        if mix.second_cost:
            space["second_cost"] = Choice([0.0])  # one wide path takes all the room
        if options.front:
            space["wide_size"] = Integer(min(10_000, room), min(room, _LARGE), log=True)
    if not (entry.network_path and mix.ensemble):
        return space
    network: Space = {key: own for key, own in _SMALL_NETWORKS.items() if key in settings.record}
    if settings.vectors.vectors not in NAMED_VECTORS:
        del network["dim"]  # a file of vectors sets it
    if room >= _LARGE:
        space["precision"] = Choice([8, 16])
    space |= {"ensemble": Choice({0: {}, 1: network})} if mix.wide else network
    if profile.encoder:
        asked = {
            "encoder_depth": Integer(0, settings.pretrained.encoder_depth),
            "encoder_share": Real(0.05, 1, log=True),
        }
        space["min_gain"] = Choice({1.0: {}, 0.0: asked} if room >= _LARGE else [1.0])
    return space


def small_guesses(space: Space) -> list[dict[str, Any]]:
    """The wide path alone, which is soonest trained and likeliest to fit; then a small network."""
    alone = {"tokens": "both", "cost": 0.7, "ensemble": 0, "min_gain": 1.0, "precision": 8}
    for key in {"keep_features", "wide_size"} & space.keys():
        alone[key] = getattr(space[key], "high", None)
    small = {"ensemble": 1, "dim": 32, "filters": 64, "kernel_sizes": (1, 2, 3)}
    changes: list[dict[str, Any]] = [{}, {"tokens": "chars"}, {"tokens": "words"}, small]
    guesses = [_inside(space, alone | change) for change in changes]
    return [guess for index, guess in enumerate(guesses) if guess not in guesses[:index]]


def _inside(space: Mapping[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """Those of the values that the space holds, under the options that they choose."""
    held = {}
    for key, dimension in space.items():
        if values.get(key) is not None and _holding(dimension, values[key]) is dimension:
            held[key] = values[key]
            if isinstance(dimension, Choice):
                held |= _inside(dimension.branches[dimension.options.index(values[key])], values)
    return held


def _without(space: Space, given: Mapping[str, Any]) -> Space:
    """A given setting goes, and what depends on its given option moves up."""
    left: Space = {}
    for key, dimension in space.items():
        if not (isinstance(dimension, Choice) and any(dimension.branches)):
            left |= {} if key in given else {key: dimension}
            continue
        branches = dict(zip(dimension.options, dimension.branches, strict=True))
        branches = {option: _without(own, given) for option, own in branches.items()}
        left |= branches.get(given[key], {}) if key in given else {key: Choice(branches)}
    return left


def model_space(settings: Settings, profile: Profile) -> Space:
    """The model's space, widened where it must be to hold its defaults for this data."""
    entry, defaults, mix = catalog.find(settings.model), settings.record, settings.ensemble
    space = entry.spec.space(entry)
    if entry.network_path:
        epochs = settings.training.epochs
        space["epochs"] = Integer(max(1, epochs * 2 // 3), epochs * 3 // 2 + 1)
        space = (space if mix.ensemble else {}) | (_WIDE if mix.wide else {})
        if settings.vectors.vectors not in NAMED_VECTORS:
            space.pop("dim", None)  # a file of vectors sets it
        if mix.ensemble and settings.vectors.vectors == "pretrained":
            space["vectors"] = Choice(["pretrained", "random"])
        # A recurrent network costs ten times what the quick members do, but less than an encoder.
        slow = profile.encoder and settings.pretrained.encoder_depth and profile.rows < _FEW_ROWS
        if mix.wide and mix.ensemble and slow and profile.length < configuration.PARTNER_LENGTH:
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
    """The defaults that lie in the space, then the changes that most often pay."""
    start = _inside(space, settings.record)
    costs = [{"cost": settings.svm.cost * factor} for factor in (1 / 3, 3) if "cost" in start]
    changes: list[dict[str, Any]] = [*costs, {"label_aware": False}, _REGULARISED]
    changes += {"partner": "rcnn"}, {"partner": "label-attention"}
    guesses = [start, *(start | _inside(space, change) for change in changes)]
    return [guess for index, guess in enumerate(guesses) if guess not in guesses[:index]]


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
