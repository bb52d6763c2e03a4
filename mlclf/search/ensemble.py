"""Which of a search's members stay: few enough that it predicts half as fast as `train` at worst.

Work is counted and not timed, so that a search repeats. It compares only among members of one kind,
so each kind has a budget of its own.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlclf.evaluation import metrics
from mlclf.fitting import pipeline, tuning
from mlclf.fitting.cross_validation import Member
from mlclf.fitting.stages import Settings
from mlclf.fitting.validation import Validation

_GROWTH = 2  # of the work of each kind; all members share the reading of a text, which leaves room
_GROWTH_BESIDE_AN_ENCODER, _ENCODER_SHARE_GROWTH = 3, 1.5
_FEWEST_ROWS = 4


def work_of(members: Sequence[Member]) -> Counter[str]:
    return sum((Counter({own.scorer.kind: own.scorer.work}) for own in members), Counter())


def budget(plain: Sequence[Member], pool: Sequence[Member]) -> Counter[str]:
    """Beside an encoder's layers the rest cost little, and there is room for one of any kind."""
    slow = any(member.scorer.slow for member in plain)
    growth = _GROWTH_BESIDE_AN_ENCODER if slow else _GROWTH
    allowed = Counter({kind: growth * work for kind, work in work_of(plain).items()})
    for member in pool if slow else ():
        allowed |= work_of([member])
    return allowed


def asking_more(settings: Settings) -> Settings:
    """With more of the texts passed on to the encoder."""
    if "encoder_share" in settings.given:
        return settings
    share = min(1.0, _ENCODER_SHARE_GROWTH * settings.pretrained.encoder_share)
    return replace(settings, pretrained=replace(settings.pretrained, encoder_share=share))


def pruned(
    pool: Sequence[Member], allowed: Counter[str], held: Validation, rows: np.ndarray
) -> list[Member]:
    """Mix them on these held-out rows, drop those with the least say for their work, and repeat."""
    kept, targets = list(pool), held.held_out.targets.take(rows)
    while excess := work_of(kept) - allowed:
        logits = [member.logits[rows] for member in kept]
        say = tuning.mix(logits, targets, held.task).weights * [own.std() for own in logits]
        worth = say / [member.scorer.work for member in kept]
        # Half of the excess at a time, since members that are alike share their say.
        to_drop = {kind: work / 2 for kind, work in excess.items()}
        staying = np.ones(len(kept), bool)
        for index in np.argsort(worth, kind="stable"):
            if to_drop.get((scorer := kept[index].scorer).kind, 0) > 0:
                to_drop[scorer.kind] -= scorer.work
                staying[index] = False
        kept = [kept[index] for index in np.flatnonzero(staying)]
    return kept


def gain(
    pool: Sequence[Member],
    allowed: Counter[str],
    plain: Sequence[Member],
    held: Validation,
    settings: Settings,
) -> float:
    """Over `train`'s members. Each half of the rows judges members and a mix from the other."""
    targets = held.held_out.targets
    if len(targets) < _FEWEST_ROWS:
        return 0.0
    halves = np.array_split(np.random.default_rng(held.task.seed).permutation(len(targets)), 2)
    searched, trained = [], []
    for seen, unseen in halves[::-1], halves:
        members = pruned(pool, allowed, held, seen) or plain
        searched.append(pipeline.unseen_answers(members, held, asking_more(settings), unseen))
        trained.append(pipeline.unseen_answers(plain, held, settings, unseen))
    judged, metric = targets.take(np.concatenate(halves)), settings.decisions.metric
    ours, theirs = (metrics.score(metric, judged, np.vstack(own)) for own in (searched, trained))
    return ours - theirs
