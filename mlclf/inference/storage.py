"""Model folders: `model.json`, and the safetensors file that it names. Nothing is pickled.

A save writes the weights under a name taken from their hash, then replaces `model.json` in one
step, and only then deletes the old weights. Stopped at any point, it leaves a model that loads.
"""

import hashlib
import json
import logging
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import safetensors.numpy

from mlclf.data import atomic_write, check_output
from mlclf.errors import InputError, MissingExtraError
from mlclf.inference import exported, stored
from mlclf.inference.model import UNCALIBRATED, Model
from mlclf.inference.stored import FORMAT

log = logging.getLogger(__name__)

DESCRIPTION, _LOCK = "model.json", ".lock"
_WEIGHTS = re.compile(r"weights-[0-9a-f]{16}\.safetensors")
_DAMAGE = FileNotFoundError, LookupError, TypeError, ValueError, RuntimeError, AttributeError


def check_destination(folder: Path) -> None:
    """Refuse, before any work is done, a place where a save would fail or do harm."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a model needs a folder.")
    if exported.is_export(folder):
        raise InputError(f"{folder} holds an export. It stays as it is: choose another folder.")
    check_output(folder / DESCRIPTION)
    if (folder / DESCRIPTION).exists():
        try:
            _read_description(folder)
        except InputError as error:
            raise InputError(f"{error} It stays as it is: choose another folder.") from None


def files(folder: Path) -> list[Path]:
    """The files of the model in a folder, which no other output may replace."""
    if exported.is_export(folder):
        return [folder / name for name in exported.FILES]
    weights = (path for path in folder.glob("weights-*") if _WEIGHTS.fullmatch(path.name))
    return [folder / DESCRIPTION, *weights]


def save(model: Model, given: Iterable[str], folder: Path) -> None:
    """Write a model, and which settings its user gave. Other files in the folder stay."""
    from filelock import FileLock

    if isinstance(model, exported.ExportedModel):
        raise InputError("An export cannot be saved as a model. Copy its folder instead.")
    check_destination(folder)
    name, weights, description = _contents(model, given)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / _LOCK):  # or one save could delete the weights that another names
        for path, content in (folder / name, weights), (folder / DESCRIPTION, description):
            with atomic_write(path) as file:
                file.write(content)
        for path in files(folder)[1:]:
            if path.name != name:
                path.unlink()


def remove(folder: Path) -> None:
    """Delete a model, and its folder if that held nothing else."""
    for path in *files(folder), folder / _LOCK:
        path.unlink(missing_ok=True)
    if not any(folder.iterdir()):
        folder.rmdir()


def size(model: Model, given: Iterable[str]) -> int:
    """The bytes of the folder that `save` would write."""
    return sum(map(len, _contents(model, given)[1:]))


def _contents(model: Model, given: Iterable[str]) -> tuple[str, bytes, bytes]:
    """The name of its weights file, that file, and its description."""
    description, arrays = stored.flatten(model, list(given))
    weights = safetensors.numpy.save(arrays)
    name = _name_for(weights)
    description = {"mlclf_format": FORMAT, "weights": name} | description
    return name, weights, json.dumps(description, ensure_ascii=False, indent=1).encode()


def load(folder: Path, device: str = "auto") -> tuple[Model, dict[str, Any]]:
    """A saved model, and the settings that its user gave."""
    if exported.is_export(folder):
        return exported.load(folder), {}
    description = _read_description(folder)
    try:
        model, given = _restore(folder, description)
        model.answer_once(["a"])  # a fault in its description shows now, not in the user's work
    except _DAMAGE as error:
        if _read_description(folder) != description:  # a save has just replaced it
            return load(folder, device)
        if isinstance(error, MissingExtraError):
            raise
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).splitlines()[0]
        raise InputError(f"The model in {folder} is damaged: {reason.rstrip('.')}.") from error
    model.use_device(device)
    if not model.calibrated:
        log.warning(UNCALIBRATED)
    return model, given


def _restore(folder: Path, description: dict[str, Any]) -> tuple[Model, dict[str, Any]]:
    weights = (folder / Path(description["weights"]).name).read_bytes()
    if _name_for(weights) != description["weights"]:
        raise ValueError(f"{description['weights']} is cut short or changed")
    arrays = safetensors.numpy.load(weights)
    if description["mlclf_format"] == 1:
        from mlclf.inference.migrations import from_format_1

        description, arrays = from_format_1(description, arrays)
    return stored.restore(description, arrays)


def _read_description(folder: Path) -> dict[str, Any]:
    path = folder / DESCRIPTION
    if not path.is_file():
        raise InputError(f"There is no model in {folder}: {DESCRIPTION} is missing.")
    try:
        description = json.loads(path.read_bytes(), parse_constant=int)  # which refuses NaN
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
