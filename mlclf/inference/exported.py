"""An exported folder as a model: `tokenizer.json`, `labels.json` and `model.onnx`."""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import numpy as np

from mlclf.data.options import Layout
from mlclf.data.targets import Form
from mlclf.data.taxonomy import Taxonomy
from mlclf.errors import InputError
from mlclf.inference.answers import Answers
from mlclf.inference.batching import by_tokens
from mlclf.inference.decisions import DecisionSettings, Metric
from mlclf.inference.model import Model

FILES = TOKENIZER, LABELS, GRAPH = "tokenizer.json", "labels.json", "model.onnx"
METADATA = "mlclf"  # the key of a `Description` in the graph
ONLY_ANSWERS = "An export only labels texts. Use the model that it was made from."
_TOKENS_AT_ONCE = 4096  # with their padding. So few stay in the processor's cache


@dataclass
class Description:
    """What mlclf needs beside the graph, to read files and judge answers as the source did."""

    model: str  # the source's kind
    metric: Metric
    form: Form
    layout: Layout | None
    parents: dict[str, str]
    aliases: dict[str, str]
    first_word: int  # the tokens with lower ids are symbols and parts of words
    checksum: int  # of the other two files
    calibrated: bool = True


class Runner:
    """A tokenizer and a graph. Texts of like length go together, which saves padding."""

    def __init__(self, tokenizer: bytes, graph: bytes) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        self.tokenizer = Tokenizer.from_buffer(tokenizer)
        self.tokenizer.no_padding()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # each operator is too brief to share
        self.session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._outputs = [output.name for output in self.session.get_outputs()]

    def run(self, texts: Sequence[str]) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
        """The graph's outputs by name, each text's number of tokens, and its highest id."""
        rows = encode(self.tokenizer, texts or [""])
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        batches, parts, highest = by_tokens(lengths, _TOKENS_AT_ONCE), [], np.zeros_like(lengths)
        for batch in batches:
            mask = np.arange(lengths[batch].max()) < lengths[batch, None]
            ids = np.zeros(mask.shape, np.int64)
            ids[mask] = np.fromiter(chain.from_iterable(map(rows.__getitem__, batch)), np.int64)
            inputs = {"input_ids": ids, "attention_mask": mask.astype(np.int64)}
            parts.append(self.session.run(None, inputs))
            highest[batch] = ids.max(axis=1, initial=0)
        order = np.argsort(np.concatenate(batches))[: len(texts)]
        outputs = (np.concatenate(output)[order] for output in zip(*parts, strict=True))
        named = dict(zip(self._outputs, outputs, strict=True))
        return named, lengths[: len(texts)], highest[: len(texts)]


class ExportedModel(Model):
    """It answers as any model does. It has no members, so whatever needs them is refused."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files, self._runner = files, Runner(files[TOKENIZER], files[GRAPH])
        metadata = self._runner.session.get_modelmeta().custom_metadata_map
        own = msgspec.json.decode(metadata[METADATA], type=Description)
        if own.checksum != checksum(files):
            raise ValueError(f"{TOKENIZER} or {LABELS} is not the one that {GRAPH} was made with")
        self.taxonomy = Taxonomy(json.loads(files[LABELS]), {}, own.parents, {}, own.aliases)
        self.settings, self.decisions = {"model": own.model}, DecisionSettings(own.metric)
        self.form, self.layout, self.scorers = own.form, own.layout, []
        self.calibrated, self._first_word = own.calibrated, own.first_word

    def answer(self, texts: Iterable[str]) -> Answers:
        return super().answer(texts) if (texts := list(texts)) else self._answer_texts([])

    def answer_once(self, texts: Sequence[str]) -> Answers:
        return self.answer(texts)

    def stream(self, texts: Iterable[str]) -> Iterator[Answers]:
        return map(self._answer_texts, self.chunks(texts, len))

    def read(self, texts: Sequence[str], trace: bool = False) -> NoReturn:
        raise InputError(ONLY_ANSWERS)

    def _answer_texts(self, texts: Sequence[str]) -> Answers:
        outputs, lengths, highest = self._runner.run(texts)
        cut = lengths == (self._runner.tokenizer.truncation or {}).get("max_length")
        scores, chosen, review = outputs["scores"], outputs["chosen"], outputs.get("review")
        return Answers(self.classes, scores, chosen, highest < self._first_word, review, cut)

    def __getattr__(self, name: str) -> NoReturn:
        """Only what it lacks comes here, such as a model's thresholds."""
        raise InputError(ONLY_ANSWERS) if name in Model.__annotations__ else AttributeError(name)

    def __repr__(self) -> str:
        return f"ExportedModel({len(self.classes):,} labels)"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.files,)


def is_export(folder: Path) -> bool:
    """A model's own folder may hold a graph of its user's too."""
    return (folder / GRAPH).is_file() and not (folder / "model.json").exists()


def load(folder: Path) -> ExportedModel:
    for name in FILES:
        if not (folder / name).is_file():
            raise InputError(f"The export in {folder} is damaged: {name} is missing.")
    files = {name: (folder / name).read_bytes() for name in FILES}
    try:
        return ExportedModel(files)
    except KeyError:
        raise InputError(f"{folder / GRAPH} is not from mlclf.") from None
    except Exception as error:  # neither library has a narrower class for its errors
        reason = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"The export in {folder} is damaged: {reason}.") from error


def checksum(files: Mapping[str, bytes]) -> int:
    """Of the vocabulary and the labels. Other line ends or indentation leave it as it is."""
    return zlib.crc32(b"".join((files[TOKENIZER] + files[LABELS]).split()))


def encode(tokenizer: Any, texts: Sequence[str]) -> list[list[int]]:
    try:
        encodings = tokenizer.encode_batch_fast(texts)
    except (TypeError, UnicodeError):  # half of a surrogate pair
        encodings = tokenizer.encode_batch_fast(list(map(encodable, texts)))
    return [encoding.ids for encoding in encodings]


def encodable(text: str) -> str:
    return text.encode(errors="ignore").decode()
