"""Getting an encoder: from a folder, the cache of converted ones, or the Hugging Face Hub.

Only weights, a tokenizer and JSON are downloaded, and no text is sent.
"""

import contextlib
import functools
import logging
import threading
from concurrent.futures import Future
from pathlib import Path

import huggingface_hub as hub
import numpy as np
import safetensors.numpy
from huggingface_hub import constants
from huggingface_hub.errors import (
    EntryNotFoundError,
    HfHubHTTPError,
    HFValidationError,
    OfflineModeIsEnabled,
)

from mlclf.data import atomic_write
from mlclf.errors import InputError
from mlclf.fitting.encoders.pinned import Source, find
from mlclf.inference.encoder import Encoder

log = logging.getLogger(__name__)

_CONVERSION = 1  # raise it when `convert` changes, so that the cache is made again
_PATIENCE = 5  # seconds for the Hub's first answer
_WEIGHTS = "model.safetensors"
_NEEDED = "config.json", "tokenizer.json", _WEIGHTS
_OPTIONAL = (
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
)


class UnavailableError(InputError):
    """The encoder is not on this machine, and the Hub did not give it."""


def load(name: str) -> Encoder:
    """The encoder in this folder, or of this name on the Hub."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        return _from_hub(find(name), cache_folder())
    for file in _NEEDED:
        if not (folder / file).is_file():
            raise InputError(f"Setting pretrained={name!r}: the folder has no {file}.")
    return _convert(folder, folder.resolve().name, find(folder.resolve().name).prefix)


def cache_folder() -> Path:
    """Beside the Hub's own downloads, so that HF_HOME moves both."""
    return Path(constants.HF_ASSETS_CACHE, "mlclf")


@functools.lru_cache(maxsize=2)  # folds, trials and comparisons ask again
def _from_hub(source: Source, cache: Path) -> Encoder:
    stem = f"{source.repository}@{source.revision}".replace("/", "--")
    path = cache / f"{stem}.{_CONVERSION}.safetensors"
    with contextlib.suppress(OSError, KeyError, safetensors.SafetensorError):
        return Encoder.restore(safetensors.numpy.load_file(path))
    encoder = _convert(_download(source), source.repository, source.prefix)
    arrays = {key: np.ascontiguousarray(array) for key, array in encoder.arrays().items()}
    with contextlib.suppress(OSError), atomic_write(path) as file:  # a cache may be read-only
        file.write(safetensors.numpy.save(arrays))
    return encoder


def _convert(folder: Path, name: str, prefix: str) -> Encoder:
    from mlclf.fitting.encoders.convert import convert  # onnx is slow to import

    return convert(folder, name, prefix)


def _download(source: Source) -> Path:
    """The folder of the checkpoint's files."""
    name = source.repository
    get = functools.partial(hub.hf_hub_download, name, revision=source.revision)
    try:
        with contextlib.suppress(EntryNotFoundError):
            return [Path(get(file, local_files_only=True)) for file in _NEEDED][-1].parent
        licence = source.licence and f", {source.licence}"
        log.info(f"Downloading {name} ({_size(source) / 1e6:.0f} MB{licence}), this once.")
        for file in _OPTIONAL:  # first, so that a folder with the weights is complete
            with contextlib.suppress(EntryNotFoundError):
                get(file)
        return [Path(get(file)) for file in _NEEDED][-1].parent
    except HFValidationError:
        raise InputError(
            f"Setting pretrained={name!r}: give auto, none, a folder, or a name on the Hub."
        ) from None
    except HfHubHTTPError as error:
        reason = f"the Hub answered {error.response.status_code} for {error.response.url}"
        raise UnavailableError(f"Cannot download {name}: {reason}.") from error
    except Exception as error:  # each of the Hub's transports has errors of its own
        raise UnavailableError(f"Cannot download {name}: {_reason(error)}.") from error


def _size(source: Source) -> int:
    """The bytes of the weights. A thread asks, since no timeout covers a stalled name server."""
    url = hub.hf_hub_url(source.repository, _WEIGHTS, revision=source.revision)
    answer: Future[int] = Future()

    def ask() -> None:
        try:
            answer.set_result(hub.get_hf_file_metadata(url, timeout=_PATIENCE).size or 0)
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return answer.result(_PATIENCE)


def _reason(error: Exception) -> str:
    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set"
    return str(error).partition("\n")[0].rstrip(".") or "the Hub did not answer"
