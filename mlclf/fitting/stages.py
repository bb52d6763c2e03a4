"""The typed settings of each stage of training, and all of them together."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import msgspec

from mlclf.data.taxonomy import Taxonomy
from mlclf.data.taxonomy_file import read_taxonomy
from mlclf.inference.decisions import DecisionSettings
from mlclf.inference.quantization import Precision
from mlclf.selection.terms import SelectionSettings
from mlclf.settings import NameOrPath, Parsed, setting
from mlclf.text.corpus import TextSettings
from mlclf.text.vectors import VectorSettings

Tokens = Literal["words", "chars", "both"]


def _whole_number(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.isdigit() else value


def _as_taxonomy(value: Any) -> Taxonomy | None:
    if value is None or isinstance(value, Taxonomy):
        return value
    if isinstance(value, str | os.PathLike):
        return read_taxonomy(value)
    if isinstance(value, Mapping):  # as a search writes it in best.toml
        return msgspec.convert(value, Taxonomy)
    if not isinstance(value, list | tuple):
        raise ValueError("give a file, a list of names, or a Taxonomy")
    return Taxonomy([]).including(list(value))


@dataclass(frozen=True)
class GeneralSettings:
    tokens: Annotated[Tokens, setting("what a text is cut into")] = "both"
    refit: Annotated[bool, setting("train again with the split-off validation texts")] = True
    folds: Annotated[int, setting("most folds that score a small file's mix", 1, 5)] = 5
    precision: Annotated[
        Precision, Parsed(_whole_number), setting("bits of each weight in the large tables")
    ] = 8
    taxonomy: Annotated[Any, Parsed(_as_taxonomy), setting("a file that describes the labels")] = (
        None
    )
    seed: Annotated[int, setting("seeds every random choice", 0, 2**32 - 1)] = 0
    device: Annotated[str, setting("where networks run: auto, cpu, cuda or cuda:N")] = "auto"


@dataclass(frozen=True)
class EnsembleSettings:
    ensemble: Annotated[int, setting("networks for each kind of token", 0, 256)] = 1
    wide: Annotated[bool, setting("blend in a linear path over voted n-grams")] = False
    second_cost: Annotated[float, setting("C of a second linear path; 0 for none", 0, 1e4)] = 0.0
    partner: Annotated[
        Literal["none", "rcnn", "label-attention", "both"],
        setting("blend in recurrent networks too"),
    ] = "none"
    preset: Annotated[
        Literal["default", "fast", "accurate"],
        setting("fast is the wide path alone; accurate asks a whole encoder about every text"),
    ] = "default"


@dataclass(frozen=True)
class PretrainedSettings:
    pretrained: Annotated[
        NameOrPath, setting("an encoder: auto, none, its name on the Hugging Face Hub, or a folder")
    ] = "none"
    encoder_depth: Annotated[int, setting("its layers that are read; 0 is the token table", 0)] = 0
    encoder_tokens: Annotated[int, setting("tokens that it reads of each text", 1, 100_000)] = 2048
    encoder_share: Annotated[
        float, setting("most share of the text that its layers are asked about", 0.01, 1)
    ] = 1.0
    min_gain: Annotated[
        float, setting("held-out gain that keeps it: 0 always does, and 1 never", 0, 1)
    ] = 0.01
    teach: Annotated[bool, setting("learn from the mix's answers for unlabelled texts")] = False


@dataclass(frozen=True)
class TrainingSettings:
    epochs: Annotated[int, setting("most passes over the training texts", 1, 10_000)] = 8
    batch_size: Annotated[int, setting("texts in a step", 1, 65_536)] = 64
    rate: Annotated[float, setting("Adam's highest learning rate", 1e-8, 1)] = 3e-3
    vector_rate: Annotated[float, setting("the same for the token vectors", 0, 1)] = 1e-2
    momentum: Annotated[float, setting("Adam's first beta", 0, 0.99)] = 0.9
    positive_weight: Annotated[float, setting("weight of a true label in the loss", 0.01, 1e3)] = (
        1.0
    )
    weight_decay: Annotated[float, setting("AdamW's weight decay", 0, 1)] = 0.0
    token_dropout: Annotated[float, setting("share of tokens hidden in training", 0, 0.9)] = 0.15
    patience: Annotated[int, setting("epochs without a gain before stopping", 1, 10_000)] = 4


@dataclass(frozen=True)
class SvmSettings:
    cost: Annotated[float, setting("the SVM's C: higher fits more tightly", 1e-4, 1e4)] = 0.7
    label_aware: Annotated[
        bool, setting("trust the terms that shift a label's odds, and those of its name")
    ] = False
    wide_size: Annotated[int | None, setting("most bytes of its terms and weights", 1)] = None
    shortlist: Annotated[
        int, setting("labels that are scored for each text; 0 is all of them", 0, 10_000)
    ] = 0


@dataclass(frozen=True)
class Settings:
    """Every setting of one model on one data set. A stage that it lacks keeps its defaults."""

    model: str
    record: dict[str, Any] = field(compare=False)  # the same as one flat mapping, for people
    given: dict[str, Any] = field(compare=False)  # those that the user chose
    own: Any  # of this kind of model alone, such as a network's architecture
    general: GeneralSettings
    text: TextSettings
    decisions: DecisionSettings
    selection: SelectionSettings
    vectors: VectorSettings
    training: TrainingSettings
    ensemble: EnsembleSettings
    pretrained: PretrainedSettings
    svm: SvmSettings
