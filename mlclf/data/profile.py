"""The few facts about a data set that defaults may adapt to."""

from typing import NamedTuple


class Profile(NamedTuple):
    rows: int
    labels: int
    length: float  # mean tokens a text, counting Chinese by the character
    chinese: float  # share of those tokens
    exclusive: bool  # whether every text has exactly one label
    columns: tuple[str, ...] = ()  # the features beside the text
    encoder: tuple[int, int] | None = None  # the layers and width of a pretrained one, if at hand
    labels_each: float = 1.0  # the mean number of a text's labels
