"""Each label's keywords, gathered from the explanations of many texts."""

from collections import Counter, defaultdict
from typing import NamedTuple

from mlclf.explanation.reasons import Explanation
from mlclf.text.privacy import hide_details, name_placeholders

_LEAST_SCORE = 0.05  # of the best keyword's; below it a list fills up with chance words


class Keyword(NamedTuple):
    word: str
    weight: float  # its mean weight in a text that holds it
    texts: int  # how many of the label's texts hold it


class Keywords:
    """Running totals over the texts that were given each label. Personal details are left out."""

    def __init__(self) -> None:
        self.texts = Counter[str]()
        self._weights = defaultdict[str, defaultdict[str, float]](lambda: defaultdict(float))
        self._holders = defaultdict[str, Counter[str]](Counter)

    def add(self, explanation: Explanation) -> None:
        hidden = hide_details(explanation.text)
        for reason in explanation.reasons:
            if not reason.predicted:
                continue
            label, words = str(reason.label), set()
            for span in reason.spans:
                word = name_placeholders(hidden[span.start : span.end]).lower()
                if any(map(str.isalnum, word)):
                    self._weights[label][word] += span.weight
                    words.add(word)
            for column, value, weight in reason.columns:
                word = f"{column}={name_placeholders(hide_details(value))}"
                self._weights[label][word] += weight
                words.add(word)
            self.texts[label] += 1
            self._holders[label].update(words)

    def top(self, count: int) -> dict[str, list[Keyword]]:
        """The keywords by label, commonest label first."""
        return {label: self._ranked(label)[:count] for label, _ in self.texts.most_common()}

    def _ranked(self, label: str) -> list[Keyword]:
        holders, weights = self._holders[label], self._weights[label].items()
        found = [Keyword(w, total / holders[w], holders[w]) for w, total in weights if total > 0]
        # By totals, common little words would lead; by means, words seen once.
        scores = {keyword: keyword.weight * keyword.texts**0.5 for keyword in found}
        least = _LEAST_SCORE * max(scores.values(), default=0)
        return sorted((k for k in found if scores[k] >= least), key=lambda k: -scores[k])
