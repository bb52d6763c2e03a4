"""A pretrained BERT-like encoder, run in 8 bits on ONNX Runtime.

Each layer is a graph of its own, so that a model keeps only the depth that it uses, and the token
table alone needs no runtime. Activations are scaled token by token and batches hold windows of one
length, unpadded. So a text's states never depend on the texts beside it.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np

_ARRAYS = "tokenizer_json", "table", "scales", "positions", "norm"
_LONGEST_TOKEN = 16  # characters, on average over a text; the rest of it need not be cut up


@dataclass(frozen=True)
class Card:
    """How an encoder expects its input, and how its makers read its output."""

    name: str
    length: int  # tokens in a window, the opening and closing ones included
    opening: tuple[int, ...]  # the ids before a text: [CLS], and any prefix
    closing: tuple[int, ...]
    pooling: Literal["mean", "cls"]
    epsilon: float  # of the layer norm after the token table


@dataclass(frozen=True, eq=False)
class Encoder:
    card: Card
    tokenizer_json: np.ndarray  # bytes
    table: np.ndarray  # int8 [tokens, width]
    scales: np.ndarray  # [tokens] the size of a step in each row of the table
    positions: np.ndarray  # [length, width]
    norm: np.ndarray  # [2, width] gain and bias
    layers: tuple[np.ndarray, ...]  # the bytes of an ONNX graph for each

    @property
    def width(self) -> int:
        return self.table.shape[1]

    @property
    def depth(self) -> int:
        return len(self.layers)

    def first(self, depth: int) -> Self:
        return replace(self, layers=self.layers[:depth])

    @property
    def content(self) -> slice:
        """Where a window has its text's own tokens."""
        return slice(len(self.card.opening), -len(self.card.closing))

    @cached_property
    def tokenizer(self) -> Any:
        return _parse_tokenizer(self.tokenizer_json.tobytes())

    def tokenize(self, texts: Sequence[str], most: int) -> list[list[int]]:
        """The ids of each text's first tokens."""
        starts = [text[: most * _LONGEST_TOKEN] for text in texts]
        found = self.tokenizer.encode_batch_fast(starts, add_special_tokens=False)
        return [own.ids[:most] for own in found]

    def spans(self, text: str, most: int) -> np.ndarray:
        """[tokens, 2] where each of those tokens starts and ends."""
        found = self.tokenizer.encode(text[: most * _LONGEST_TOKEN], add_special_tokens=False)
        return np.array(found.offsets[:most], np.int64).reshape(-1, 2)

    def vectors(self, ids: np.ndarray) -> np.ndarray:
        return self.table[ids] * self.scales[ids, None].astype(np.float32)

    def windows(self, ids: list[int]) -> list[list[int]]:
        """A text as the fewest windows that hold it, of even length."""
        card = self.card
        count = max(1, -(-len(ids) // (card.length - len(card.opening) - len(card.closing))))
        cuts = [len(ids) * index // count for index in range(count + 1)]
        return [[*card.opening, *ids[a:b], *card.closing] for a, b in pairwise(cuts)]

    def states(self, batch: np.ndarray) -> Iterator[np.ndarray]:
        """[windows, tokens, width] before the first layer, and after each."""
        x = self.vectors(batch)
        if self.layers:  # only they can make use of a token's place
            x += self.positions[: batch.shape[1]]
        x -= x.mean(axis=2, keepdims=True)
        x /= np.sqrt(np.vecdot(x, x)[..., None] / self.width + self.card.epsilon)
        x *= self.norm[0]
        x += self.norm[1]
        yield x
        for session in self._sessions if self.layers else ():
            (x,) = session.run(None, {"x": x})
            yield x

    @property
    def pools_by_mean(self) -> bool:
        return self.card.pooling == "mean" or not self.layers

    def summary(self, states: np.ndarray) -> np.ndarray:
        """[windows, width] by the encoder's own pooling."""
        return states.mean(axis=1) if self.pools_by_mean else states[:, 0]

    @cached_property
    def _sessions(self) -> list[Any]:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # threads take whole batches instead
        start = partial(
            onnxruntime.InferenceSession,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # four times slower than its two parts
        )
        return [start(layer.tobytes(), options) for layer in self.layers]

    def __getstate__(self) -> dict[str, Any]:
        return {own.name: getattr(self, own.name) for own in fields(self)}

    def arrays(self) -> dict[str, np.ndarray]:
        own = {key: getattr(self, key) for key in _ARRAYS}
        card = np.frombuffer(json.dumps(asdict(self.card)).encode(), np.uint8)
        return own | {"card": card} | {f"layer{i}": layer for i, layer in enumerate(self.layers)}

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray]) -> Self:
        depth = sum(key.startswith("layer") for key in arrays)
        layers = tuple(arrays[f"layer{index}"] for index in range(depth))
        card = Card(**json.loads(arrays["card"].tobytes()))
        return cls(card, layers=layers, **{key: arrays[key] for key in _ARRAYS})


@lru_cache(maxsize=2)  # a model's scorers share one, and a large one takes a second to parse
def _parse_tokenizer(content: bytes) -> Any:
    from tokenizers import Tokenizer

    return Tokenizer.from_buffer(content)
