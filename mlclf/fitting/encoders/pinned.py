"""The encoders that are known by name, each at a pinned revision and under an open licence."""

from typing import NamedTuple


class Source(NamedTuple):
    repository: str
    revision: str = "main"
    licence: str = ""
    prefix: str = ""


MINILM = Source(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "Apache-2.0",
)
MPNET = Source(
    "sentence-transformers/all-mpnet-base-v2",
    "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    "Apache-2.0",
)
E5 = Source("intfloat/e5-small-v2", "ffb93f3bd4047442299a41ebb6fa998a38507c52", "MIT", "query: ")
CHINESE_BERT = Source(
    "google-bert/bert-base-chinese", "8f23c25b06e129b6c986331a13d8d025a92cf0ea", "Apache-2.0"
)
MULTILINGUAL = Source(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "Apache-2.0",
)


def find(name: str) -> Source:
    """A known encoder, with or without its owner's name; or else any repository of the Hub."""
    for source in MINILM, MPNET, E5, CHINESE_BERT, MULTILINGUAL:
        if name in (source.repository, source.repository.partition("/")[2]):
            return source
    repository, _, revision = name.partition("@")
    return Source(repository, revision or "main")
