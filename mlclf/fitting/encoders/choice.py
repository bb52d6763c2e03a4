"""Which encoder the setting `pretrained` means for some texts."""

import functools
import logging
import re
import time
from collections.abc import Sequence

from mlclf.fitting.encoders import pinned
from mlclf.fitting.encoders.defaults import layers_afforded
from mlclf.fitting.encoders.pinned import Source
from mlclf.fitting.stages import Settings
from mlclf.fitting.task import Task
from mlclf.inference.encoder import Encoder

log = logging.getLogger(__name__)

_SAMPLED_CHARACTERS = 200
_CHINESE, _KANA = re.compile("[\u3400-\u9fff]"), re.compile("[\u3040-\u30ff]")
_MPNET_LAYERS, _MPNET_WIDTH = 12, 768
_RETRY_SECONDS = 300  # so that each fold of an audit does not wait for the Hub again


def choose(task: Task, settings: Settings) -> Encoder | None:
    """None if there is to be none, or if `auto` cannot get one that training can do without."""
    if (name := settings.pretrained.pretrained) == "none":
        return None
    from mlclf.fitting.encoders import fetch

    if name != "auto":
        return fetch.load(name)
    if task.train.corpus:
        # All of a small encoder knows more than part of a large one.
        affordable = layers_afforded(task.profile, _MPNET_WIDTH) >= _MPNET_LAYERS
        larger = settings.ensemble.preset == "accurate" and affordable
        known = {
            "zh": pinned.CHINESE_BERT,
            "en": pinned.MPNET if larger else pinned.MINILM,
        }
        source = known.get(language_of(task.typical_texts.texts), pinned.MULTILINGUAL)
        return _if_available(source, int(time.monotonic() // _RETRY_SECONDS))
    # Plain BERT was never taught that a text is like its topic's name, least of all in translation.
    names = task.names.texts
    english = (
        all(map(str.isascii, names)) and language_of(task.typical_texts.texts or names) == "en"
    )
    return fetch.load((pinned.MINILM if english else pinned.MULTILINGUAL).repository)


def language_of(texts: Sequence[str]) -> str:
    """The code of the language that nearly all of the texts are in, such as zh or en."""
    import chardet

    texts = [text[:_SAMPLED_CHARACTERS] for text in texts if any(map(str.isalpha, text))]
    chinese = sum(bool(_CHINESE.search(text) and not _KANA.search(text)) for text in texts)
    if chinese > 0.1 * len(texts):
        return "zh" if chinese > 0.8 * len(texts) else "mixed"
    found = chardet.detect(" ".join(texts).encode(errors="ignore"), include_encodings=["utf-8"])
    return found["language"] or "en"


@functools.lru_cache(maxsize=2)
def _if_available(source: Source, period: int) -> Encoder | None:
    from mlclf.fitting.encoders import fetch

    try:
        return fetch.load(source.repository)
    except fetch.UnavailableError as error:
        log.warning(f"{error} Training without it; pretrained=none skips this step.")
        return None
