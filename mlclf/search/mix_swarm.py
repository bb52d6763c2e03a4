"""A swarm over the members' mix and the threshold, straight against the metric.

No gradient can follow a count of right answers. But a swarm can also fit the validation texts'
luck, so its find is kept only if the same search wins on halves of them that it did not see.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from mlclf.data.targets import Targets
from mlclf.evaluation import metrics
from mlclf.inference.calibration import likeliest
from mlclf.inference.model import Model
from optimizers import minimize

_EVALUATIONS = 200
_CANDIDATES = 12  # labels of each text that may change sides


def tune_mix(model: Model, logits: list[np.ndarray], targets: Targets, seed: int) -> Model:
    """The model with a better mix, or the same one if no gain holds up."""
    texts = np.random.default_rng(seed).permutation(len(targets))
    # The swarm sees a few labels of each text, among which a taxonomy's rules cannot be applied.
    if len(texts) < 4 * _CANDIDATES or model.taxonomy.parents or model.taxonomy.groups:
        return model
    halves = [
        Mixer(model, [own[half] for own in logits], targets.take(half), seed)
        for half in np.array_split(texts, 2)
    ]
    for seen, unseen in halves, halves[::-1]:
        if unseen.loss(seen.search()) >= unseen.loss(unseen.unchanged):
            return model
    whole = Mixer(model, logits, targets, seed)
    return whole.apply(whole.search())


class Mixer:
    """A position is the logarithm of a factor on each member's weight, then a shift in logits."""

    def __init__(self, model: Model, logits: list[np.ndarray], targets: Targets, seed: int) -> None:
        self.model, self.unchanged = model, np.zeros(len(logits) + 1)
        self._columns = likeliest(model.calibration.mix(logits), _CANDIDATES)
        self._logits = [np.take_along_axis(own, self._columns, axis=1) for own in logits]
        self._targets, self._seed = targets, seed
        self._reaches = model.calibration.weights * [own.std() for own in self._logits]

    def search(self, sampler: str = "adaptive") -> np.ndarray:
        bounds, guesses = [(-1.0, 1.0)] * len(self.unchanged), [self.unchanged]
        return minimize(
            self.loss,
            bounds,
            budget=_EVALUATIONS,
            guesses=guesses,
            sampler=sampler,
            seed=self._seed,
        ).x

    def loss(self, position: np.ndarray) -> float:
        model = self._moved(position)
        calibration, rule = model.calibration.at(self._columns), model.rule.at(self._columns)
        texts, places = np.nonzero(rule.choose(calibration.probabilities(self._logits)))
        cells = metrics.Cells.judged(self._targets, texts, self._columns[texts, places])
        return 1 - metrics.score(model.decisions.metric, self._targets, cells)

    def apply(self, position: np.ndarray) -> Model:
        return replace(self._moved(position), validation_score=1 - self.loss(position))

    def _moved(self, position: np.ndarray) -> Model:
        calibration, rule = self.model.calibration, self.model.rule
        # The mix keeps its overall scale, and with it its calibration.
        factors = np.exp(position[:-1])
        factors *= (self._reaches.sum() + 1e-9) / (self._reaches @ factors + 1e-9)
        thresholds = special.expit(special.logit(rule.thresholds) + position[-1]).astype(np.float32)
        return replace(
            self.model,
            calibration=replace(calibration, weights=calibration.weights * factors),
            rule=replace(rule, thresholds=thresholds),
        )
