"""The table of models. A class is named as "module:Class", and imported when it is used."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mlclf.errors import unknown

DEFAULT_MODEL = "text-cnnm"


@dataclass(frozen=True)
class Entry:
    about: str
    spec_path: str
    network_path: str = ""
    switches: Mapping[str, Any] = field(default_factory=dict)  # make a shared class this model

    @property
    def spec(self) -> Any:
        """Its subclass of `MemberSpec`."""
        return pkgutil.resolve_name(f"mlclf.fitting.members.{self.spec_path}")

    @property
    def network(self) -> Any:
        """Its subclass of `Network`."""
        return pkgutil.resolve_name(f"mlclf.networks.{self.network_path}")


def network(path: str, about: str, **switches: Any) -> Entry:
    return Entry(about, "network:NetworkSpec", path, switches)


def baseline(path: str, about: str) -> Entry:
    return Entry(about, path)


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
        "transformer:TransformerSpec",
        "encoder_bilstm:EncoderBiLSTM",
    ),
    "label-attention": network(
        "label_attention:LabelAttention", "a BiLSTM, attended to by each label's name"
    ),
    "linear": baseline("svm:SvmSpec", "a linear SVM per label on tf-idf"),
    "centroid": baseline("centroid:CentroidSpec", "cosine similarity to each label's centroid"),
    "binary-relevance": baseline("transformations:Relevance", "a separate problem for each label"),
    "classifier-chain": baseline("transformations:Chain", "each label sees the earlier answers"),
    "label-powerset": baseline("transformations:Powerset", "a class for each set of labels"),
    "rakel": baseline("transformations:Rakel", "a powerset for each random group of labels"),
}


def find(name: str) -> Entry:
    if not isinstance(name, str) or name not in MODELS:
        raise unknown("model", str(name), MODELS)
    return MODELS[name]
