"""Model folders: `model.json`, and the safetensors file that it names. Nothing is pickled.

A save writes the weights under a name taken from their hash, then replaces `model.json` in one
step, and only then deletes the old weights. Stopped at any point, it leaves a model that loads.
"""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from mlclf import models
from mlclf.data import atomic_write
from mlclf.errors import InputError
from mlclf.evaluation.calibration import Calibration
from mlclf.evaluation.decisions import Rule
from mlclf.member import Arrays, Member
from mlclf.model import Model
from mlclf.text.vocabulary import Vocabulary

FORMAT = 1
DESCRIPTION = "model.json"
_WEIGHTS = re.compile(r"weights-[0-9a-f]{16}\.safetensors")


def check_destination(folder: Path) -> None:
    """Refuse, before any work is done, a place where a save would fail or do harm."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, and a model needs a folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write in {nearest}.")
    if (folder / DESCRIPTION).exists():
        try:
            _read_description(folder)
        except InputError as error:
            raise InputError(f"{error} It stays as it is: choose another folder.") from None


def save(model: Model, given: dict[str, Any], folder: Path) -> None:
    """Write a model, and the settings that its user gave. Other files in the folder stay."""
    check_destination(folder)
    weights = safetensors.numpy.save(_arrays(model))
    name = _name_for(weights)
    description = {
        "mlclf_format": FORMAT,
        "weights": name,
        "classes": model.classes,
        "form": model.form,
        "label_counts": model.label_counts,
        "merit": model.merit,
        "given": given,
        "settings": model.settings,
        "members": [_describe(member, model.settings) for member in model.members],
        "calibration": {"rivalry": model.calibration.rivalry},
        "rule": {key: getattr(model.rule, key) for key in ("least", "most", "review_below")},
    }
    text = json.dumps(description, ensure_ascii=False, indent=1)
    for path, content in (folder / name, weights), (folder / DESCRIPTION, text.encode()):
        with atomic_write(path) as file:
            file.write(content)
    current = _read_description(folder)["weights"]  # another save may have come after this one
    for path in folder.iterdir():
        if _WEIGHTS.fullmatch(path.name) and path.name != current:
            path.unlink(missing_ok=True)


def load(folder: Path) -> tuple[Model, dict[str, Any]]:
    """A saved model, and the settings that its user gave."""
    description = _read_description(folder)
    try:
        weights = (folder / Path(description["weights"]).name).read_bytes()
        if _name_for(weights) != description["weights"]:
            raise ValueError(f"{description['weights']} is cut short or changed")
        return _restore(description, safetensors.numpy.load(weights)), description["given"]
    except InputError:
        raise
    except (FileNotFoundError, LookupError, TypeError, ValueError, RuntimeError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).splitlines()[0]
        raise InputError(f"The model in {folder} is damaged: {reason}.") from error


def _read_description(folder: Path) -> dict[str, Any]:
    path = folder / DESCRIPTION
    if not path.is_file():
        raise InputError(f"There is no model in {folder}: {DESCRIPTION} is missing.")
    try:
        description = json.loads(path.read_bytes())
        newer = description["mlclf_format"] > FORMAT
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{path} is damaged, or is not from mlclf.") from None
    if newer:
        raise InputError(
            f"{path} has format {description['mlclf_format']}, from a newer mlclf; "
            f"this one reads up to {FORMAT}."
        )
    return description


def _name_for(weights: bytes) -> str:
    return f"weights-{hashlib.sha256(weights).hexdigest()[:16]}.safetensors"


def _describe(member: Member, shared: dict[str, Any]) -> dict[str, Any]:
    own = {key: value for key, value in member.settings.items() if shared.get(key, ...) != value}
    return {"settings": own, "views": [vocabulary.view for vocabulary in member.vocabularies]}


def _arrays(model: Model) -> Arrays:
    arrays = {
        "mix": model.calibration.weights,
        "biases": model.calibration.biases,
        "thresholds": model.rule.thresholds,
    }
    for index, member in enumerate(model.members):
        arrays |= {f"{index}/own/{name}": array for name, array in member.arrays().items()}
        arrays |= {f"{index}/keys/{v.view}": v.keys for v in member.vocabularies}
    return {name: np.require(array, requirements="C") for name, array in arrays.items()}


def _restore(description: dict[str, Any], arrays: Arrays) -> Model:
    shared, classes = _with_tuples(description["settings"]), description["classes"]
    if len(classes) != len(arrays["thresholds"]):
        raise ValueError("its labels do not match its weights")
    members = []
    for index, described in enumerate(description["members"]):
        settings, prefix = shared | _with_tuples(described["settings"]), f"{index}/own/"
        vocabularies = [Vocabulary(v, arrays[f"{index}/keys/{v}"]) for v in described["views"]]
        own = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
        members.append(models.find(settings["model"]).member.restore(settings, vocabularies, own))
    least, most = description["label_counts"]
    rivalry = description["calibration"]["rivalry"]
    calibration = Calibration(arrays["mix"], arrays["biases"], rivalry, least == most == 1)
    rule = Rule(arrays["thresholds"], **description["rule"])
    form, merit = description["form"], description["merit"]
    return Model(shared, classes, form, (least, most), members, calibration, rule, merit)


def _with_tuples(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        key: tuple(value) if isinstance(value, list) else value for key, value in settings.items()
    }
