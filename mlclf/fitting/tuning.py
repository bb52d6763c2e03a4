"""The mix and the thresholds of some members, from their logits of held-out rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import optimize

from mlclf.data.targets import Targets
from mlclf.evaluation import metrics
from mlclf.fitting import thresholds
from mlclf.fitting.mixing import calibrate
from mlclf.fitting.task import Task
from mlclf.inference.calibration import Calibration
from mlclf.inference.decisions import DecisionSettings, Rule

_UNSEEN_SHARE = 0.01  # of new texts, at the least, that are taken to have a label with no row yet
_REACH = 100.0  # logits


def tune(
    logits: Sequence[np.ndarray], targets: Targets, task: Task, decisions: DecisionSettings
) -> tuple[Calibration, Rule]:
    calibration = mix(logits, targets, task)
    scores = calibration.probabilities(logits)
    return calibration, thresholds.tune(scores, targets, decisions, task.label_counts)


def tuned_score(
    logits: Sequence[np.ndarray], targets: Targets, task: Task, decisions: DecisionSettings
) -> float:
    calibration, rule = tune(logits, targets, task, decisions)
    chosen = rule.choose(calibration.probabilities(logits), task.taxonomy)
    return metrics.score(decisions.metric, targets, chosen)


def mix(logits: Sequence[np.ndarray], targets: Targets, task: Task) -> Calibration:
    """Held-out rows would only teach that a label with no row never applies, so it is left out.

    Such labels then get one bias, at which together they are as common as those with one row.
    That is Good and Turing's estimate of what has not been seen.
    """
    if (seen := ~task.unseen).all():
        return calibrate(logits, targets, task.exclusive)
    fitted = calibrate([own[:, seen] for own in logits], targets.only(seen), task.exclusive)
    biases = np.zeros(len(seen))
    biases[seen] = fitted.biases
    labelled = (task.labelled or task).train.targets
    singletons = np.sum(labelled.truth.sum(axis=0) == 1) / len(labelled)

    def shifted(bias: float) -> Calibration:
        return replace(fitted, biases=np.where(seen, biases, fitted.biases.mean() + bias))

    def excess(bias: float) -> float:
        expected = shifted(bias).probabilities(logits)[:, ~seen].sum(axis=1).mean()
        return expected - max(min(singletons, _UNSEEN_SHARE * np.sum(~seen)), _UNSEEN_SHARE)

    bracketed = excess(-_REACH) < 0 < excess(_REACH)
    return shifted(optimize.brentq(excess, -_REACH, _REACH, xtol=0.01) if bracketed else 0)
