"""The door: from the flat settings that a user gave to typed `Settings` for given data."""

import typing
from collections.abc import Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from mlclf import catalog, settings
from mlclf.data import read_toml
from mlclf.data.profile import Profile
from mlclf.errors import InputError
from mlclf.fitting import many_labels
from mlclf.fitting.encoders.defaults import defaults as encoder_defaults
from mlclf.fitting.stages import (
    EnsembleSettings,
    GeneralSettings,
    PretrainedSettings,
    Settings,
    SvmSettings,
)
from mlclf.inference.decisions import DecisionSettings
from mlclf.settings import pick
from mlclf.text.corpus import TextSettings
from mlclf.text.vectors import NAMED_VECTORS, width_of

Given = Mapping[str, Any]

PARTNER_LENGTH = 100  # tokens; on longer texts a recurrent network takes too long
_FILES = "dictionary", "stop_words", "vectors", "unlabelled", "taxonomy"


def stages_of(model: str) -> tuple[type, ...]:
    """The dataclasses whose fields are this model's settings."""
    entry = catalog.find(model)
    shared = (GeneralSettings, TextSettings, DecisionSettings, *entry.spec.stages)
    return (
        (entry.network.Settings, EnsembleSettings, PretrainedSettings, *shared, SvmSettings)
        if entry.network_path
        else shared
    )


def own_stage(model: str) -> type:
    """The one among them that is most this model's own."""
    entry = catalog.find(model)
    return entry.network.Settings if entry.network_path else entry.spec.stages[-1]


def check(model: str, given: Given) -> dict[str, Any]:
    """The given settings, typed, or an error that names the one at fault."""
    return settings.check(given, stages_of(model))


def resolve(model: str, given: Given, profile: Profile) -> Settings:
    """Every setting: the stage's default, unless the model has one for such data or it is given."""
    entry = catalog.find(model)
    flat = entry.spec.defaults(entry, profile) | _implied(given, profile) | dict(given)
    flat |= many_labels.defaults(model, profile, flat) | dict(given)
    record: dict[str, Any] = {"model": model}
    for stage in stages_of(model):
        record |= vars(pick(stage, flat))
    del record["taxonomy"]  # a model stores it apart
    stages = typing.get_type_hints(Settings).items()
    typed = {name: pick(stage, flat) for name, stage in stages if is_dataclass(stage)}  # type: ignore[arg-type]
    resolved = Settings(model, record, dict(given), pick(own_stage(model), flat), **typed)  # type: ignore[arg-type]
    if not (resolved.ensemble.ensemble or resolved.ensemble.wide):
        raise InputError("With ensemble=0 and wide=false there is nothing to train.")
    if resolved.vectors.vectors == "pretrained" and resolved.pretrained.pretrained == "none":
        raise InputError("vectors=pretrained needs an encoder, but pretrained=none.")
    if profile.encoder and (depth := resolved.pretrained.encoder_depth) > profile.encoder[0]:
        raise InputError(f"encoder_depth={depth}, but the encoder has {profile.encoder[0]} layers.")
    return resolved


def read_config(path: Path) -> dict[str, Any]:
    """The settings in a TOML file. Files that it names are looked for beside it first."""
    given = read_toml(path)
    for key, is_there in dict.fromkeys(_FILES, Path.is_file).items() | {
        ("pretrained", Path.is_dir)
    }:
        if isinstance(given.get(key), str) and is_there(path.parent / given[key]):
            given[key] = str(path.parent / given[key])
    return given


def _implied(given: Given, profile: Profile) -> dict[str, Any]:
    """What follows from the given settings."""
    implied = encoder_defaults(profile, given)
    if accurate := given.get("preset") == "accurate":
        implied |= {"min_gain": 0.0, "weight_decay": 0.1, "second_cost": 0.0}
        implied |= {"partner": "both"} if profile.length < PARTNER_LENGTH else {"ensemble": 2}
    if accurate or given.get("vectors") == "pretrained":
        implied["pretrained"] = "auto"
    if given.get("preset") == "fast":
        tokens = "chars" if profile.chinese > 0.5 else "words"
        implied |= {"ensemble": 0, "wide": True, "tokens": tokens}
        implied |= {"pretrained": "none", "teach": False}
    if given.get("wide_size"):
        implied["second_cost"] = 0.0
    if given.get("variants", 1) > 1:
        implied["folds"] = 1  # variants are chosen on one set of validation texts
    if given.get("vectors", "random") not in NAMED_VECTORS:
        implied["dim"] = width_of(given["vectors"])
        if given.get("dim", implied["dim"]) != implied["dim"]:
            raise InputError(f"dim={given['dim']}, but the vectors file is {implied['dim']} wide.")
    return implied
