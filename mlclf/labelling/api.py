"""`mlclf.suggest` and `mlclf.drift`. The commands go without them, and so without scikit-learn."""

from mlclf.classifier import TextClassifier, trained
from mlclf.data.examples import Texts, as_texts
from mlclf.labelling.drift import Drift, find_drift
from mlclf.labelling.suggestions import Suggestion, find_suggestions


def suggest(
    classifier: TextClassifier, texts: Texts, count: int = 100, skip: Texts = (), seed: int = 0
) -> list[Suggestion]:
    """The texts to label next, the most useful first, each as its row and the model's answer.

    None is a repeat, a text that the model was trained on, or one of `skip`.
    """
    model = trained(classifier)
    return find_suggestions(model, as_texts(texts, model.layout), count, as_texts(skip), seed)


def drift(classifier: TextClassifier, texts: Texts, reference: Texts | None = None) -> Drift:
    """How texts differ from those of training, or from `reference`, and whether to retrain."""
    model = trained(classifier)
    usual = None if reference is None else as_texts(reference, model.layout)
    return find_drift(model, as_texts(texts, model.layout), usual)
