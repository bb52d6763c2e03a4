"""From the settings that a user gave to all the settings of a model on given data."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from mlclf import models, settings
from mlclf.baselines.linear import LinearSettings
from mlclf.data import read_toml
from mlclf.errors import InputError
from mlclf.evaluation.decisions import DecisionSettings
from mlclf.settings import setting
from mlclf.task import Profile
from mlclf.text.corpus import TextSettings
from mlclf.text.vectors import width_of


@dataclass(frozen=True)
class GeneralSettings:
    tokens: Annotated[Literal["words", "chars", "both"], setting("what a text is cut into")] = (
        "both"
    )
    refit: Annotated[bool, setting("train again with the split-off validation texts")] = True
    seed: Annotated[int, setting("seeds every random choice", 0, 2**32 - 1)] = 0
    device: Annotated[str, setting("where networks run: auto, cpu, cuda or cuda:N")] = "auto"


@dataclass(frozen=True)
class EnsembleSettings:
    ensemble: Annotated[int, setting("networks for each kind of token", 0, 256)] = 1
    wide: Annotated[bool, setting("blend in a linear path over voted n-grams")] = False
    partner: Annotated[
        Literal["none", "rcnn", "label-attention"], setting("blend in a recurrent network too")
    ] = "none"
    preset: Annotated[
        Literal["default", "fast"], setting("fast is the wide path alone, with no segmenter")
    ] = "default"


def stages_of(model: str) -> tuple[type, ...]:
    """The dataclasses whose fields are this model's settings."""
    entry = models.find(model)
    shared = (GeneralSettings, TextSettings, DecisionSettings, *entry.member.stages)
    if entry.network_path:
        return (entry.network.Settings, EnsembleSettings, *shared, LinearSettings)
    return shared


def check(model: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The given settings, typed, or an error that names the one at fault."""
    return settings.check(given, stages_of(model))


def resolve(model: str, given: Mapping[str, Any], profile: Profile) -> dict[str, Any]:
    """Every setting: the stages' defaults, the model's on such data, then the checked ones."""
    entry = models.find(model)
    resolved: dict[str, Any] = {"model": model}
    for stage in stages_of(model):
        resolved |= asdict(stage())
    if entry.network_path:
        resolved |= {"label_aware": True, "refit": False}
    resolved |= entry.implementation.defaults(profile) | dict(entry.switches)
    if given.get("preset") == "fast":
        tokens = "chars" if profile.chinese > 0.5 else "words"
        resolved |= {"ensemble": 0, "wide": True, "tokens": tokens}
    resolved |= given
    if resolved.get("vectors", "random") not in ("random", "word2vec"):
        resolved["dim"] = width_of(resolved["vectors"])
        if given.get("dim", resolved["dim"]) != resolved["dim"]:
            raise InputError(f"dim={given['dim']}, but the vectors file is {resolved['dim']} wide.")
    if given.get("unlabelled") and "vectors" not in given:
        resolved["vectors"] = "word2vec"
    if resolved.get("ensemble") == 0 and not resolved["wide"]:
        raise InputError("With ensemble=0 and wide=false there is nothing to train.")
    return resolved


def read_config(path: Path) -> dict[str, Any]:
    """The settings in a TOML file. Files that it names are looked for beside it first."""
    given = read_toml(path)
    for key in "dictionary", "stop_words", "vectors", "unlabelled":
        if isinstance(given.get(key), str) and (path.parent / given[key]).is_file():
            given[key] = str(path.parent / given[key])
    return given
