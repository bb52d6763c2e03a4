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
    "cnn": network("text_cnn:CNN", "one kernel size, ReLU and max-pooling", slope=0.0),
    "textcnn": network("text_cnn:TextCNN", "several kernel sizes, ReLU, max-pooling", slope=0.0),
    "textcnn-attention": network(
        "text_cnn_attention:TextCNNAttention", "attention over a Text-CNN's feature maps"
    ),
    "lstm": network("lstm:LSTM", "an LSTM's last state", both_ways=False, attention=False),
    "bilstm": network("lstm:LSTM", "a BiLSTM's last states", both_ways=True, attention=False),
    "lstm-attention": network(
        "lstm:LSTM", "attention over an LSTM's states", both_ways=False, attention=True
    ),
    "bilstm-attention": network(
        "lstm:LSTM", "attention over a BiLSTM's states", both_ways=True, attention=True
    ),
    "sca-cl": network("cnn_lstm:SingleChannel", "a CNN, then a BiLSTM, then attention"),
    "mca-cl": network(
        "cnn_lstm:MultiChannel", "a CNN beside a BiLSTM, each with attention, on chars and words"
    ),
    "fasttext": network("fasttext:FastText", "the mean of token and n-gram vectors"),
    "rcnn": network("rcnn:RCNN", "each token with its two contexts, then max-pooling"),
    "dcnn": network("dcnn:DCNN", "wide convolutions, folding and dynamic k-max pooling"),
    "rntn": network("rntn:RNTN", "a recursive tensor network over a tree"),
    "han": network("han:HAN", "a BiGRU and attention over words, then over sentences"),
    "hcan": network("hcan:HCAN", "convolutional self-attention over words, then over sentences"),
    "encoder-bilstm-attention": Entry(
        "a pretrained encoder, a BiLSTM and attention",
        "training.encoder:EncoderMember",
        "encoder:Encoder",
    ),
    "label-attention": network(
        "label_attention:LabelAttention", "a BiLSTM, attended to by each label's name"
    ),
    "linear": baseline("linear:Linear", "a linear SVM per label on tf-idf"),
    "centroid": baseline("centroid:Centroid", "cosine similarity to each label's centroid"),
    "binary-relevance": baseline("transformations:Relevance", "a separate problem for each label"),
    "classifier-chain": baseline("transformations:Chain", "each label sees the earlier answers"),
    "label-powerset": baseline("transformations:Powerset", "a class for each set of labels"),
    "rakel": baseline("transformations:Rakel", "a powerset for each random group of labels"),
}


def find(name: str) -> Entry:
    if not isinstance(name, str) or name not in MODELS:
        raise unknown("model", str(name), MODELS)
    return MODELS[name]
