"""The texts to which two models give different answers."""

from typing import Any, NamedTuple

from scipy import sparse

from mlclf.classifier import TextClassifier, examples_for, trained
from mlclf.data.examples import Texts, as_texts
from mlclf.inference.model import Model

_VERDICTS = {1: "better", 0: "even", -1: "worse"}


class Change(NamedTuple):
    row: int  # counted from 1
    text: str
    before: list[str]
    after: list[str]
    true: list[str] | None = None  # if the texts have labels
    verdict: str | None = None  # by whether more of the judged labels are now right


def changed_answers(
    before: TextClassifier, after: TextClassifier, texts: Texts, labels: Any = None
) -> list[Change]:
    """In the order of the texts. A label that the later model only renames is no change."""
    earlier, later = trained(before), trained(after)
    examples = examples_for(later, texts, labels)

    def answers(model: Model) -> list[list[str]]:
        chunks = model.stream(as_texts(examples.texts, model.layout))
        lists = (names for chunk in chunks for names in chunk.labels)
        return [list(dict.fromkeys(str(later.taxonomy.spelt(n)) for n in own)) for own in lists]

    rows = enumerate(zip(examples.texts, answers(earlier), answers(later), strict=True), 1)
    changes = [Change(row, text, old, new) for row, (text, old, new) in rows if {*old} != {*new}]
    if examples.labels is None:
        return changes
    targets = examples.targets(later.taxonomy, keep_unseen=True)

    def judged(change: Change) -> Change:
        def names(cells: sparse.csr_array) -> list[str]:
            return [str(targets.classes[column]) for column in cells[[change.row - 1]].indices]

        true, unjudged = names(targets.truth), set(names(targets.unjudged))
        old, new = (len(({*own} ^ {*true}) - unjudged) for own in (change.before, change.after))
        return change._replace(true=true, verdict=_VERDICTS[(new < old) - (new > old)])

    return list(map(judged, changes))
