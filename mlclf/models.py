"""The table of models. A class is named as "module:Class", and imported when it is used."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from mlclf.errors import unknown

if TYPE_CHECKING:
    from mlclf.member import Member
    from mlclf.networks.base import Network

DEFAULT_MODEL = "text-cnnm"


@dataclass(frozen=True)
class Entry:
    about: str
    member_path: str
    network_path: str = ""
    switches: Mapping[str, Any] = field(
        default_factory=dict
    )  # what makes a shared class this model

    @property
    def member(self) -> "type[Member]":
        return pkgutil.resolve_name(f"mlclf.{self.member_path}")

    @property
    def network(self) -> "type[Network]":
        return pkgutil.resolve_name(f"mlclf.networks.{self.network_path}")

    @property
    def implementation(self) -> "type[Member] | type[Network]":
        """The class that holds the model's own `defaults` and search `space`."""
        return self.network if self.network_path else self.member


def network(path: str, about: str, **switches: Any) -> Entry:
    return Entry(about, "training.member:NetworkMember", path, switches)


def baseline(path: str, about: str, **switches: Any) -> Entry:
    return Entry(about, f"baselines.{path}", switches=switches)


MODELS = {
    "text-cnnm": network("text_cnnm:TextCNNM", "Leaky-ReLU Text-CNN with a wide linear path"),
    "label-attention": network(
        "label_attention:LabelAttention", "a BiLSTM, attended to by each label's name"
    ),
    "linear": baseline("linear:Linear", "a linear SVM per label on tf-idf"),
    "centroid": baseline("centroid:Centroid", "cosine similarity to each label's centroid"),
}


def find(name: str) -> Entry:
    if name not in MODELS:
        raise unknown("model", str(name), MODELS)
    return MODELS[name]
