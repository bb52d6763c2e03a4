"""One label cell from the answers of several annotators."""

from collections import Counter
from collections.abc import Mapping
from itertools import chain
from typing import Any


def majority(answers: list[list[str]]) -> list[str] | dict[str, Any]:
    """The labels that most answers have."""
    votes = Counter(chain.from_iterable(map(dict.fromkeys, answers)))
    cell = verdicts({name: 2 * count - len(answers) for name, count in votes.items()})
    cell = {name: verdict for name, verdict in cell.items() if verdict}
    return cell if "?" in cell.values() else list(cell)


def verdicts(margins: Mapping[str, int]) -> dict[str, Any]:
    """For each label, yes or no by the margin of its votes. A tie is not judged."""
    return {name: margin > 0 if margin else "?" for name, margin in margins.items()}
