"""Binary swarms."""

import numpy as np
import pytest

from optimizers import Bits, Swarm, minimize

TARGET = np.random.default_rng(0).random(60) < 0.5
WORTH = np.random.default_rng(1).random(40)


def wrong(bits):
    return (bits != TARGET).sum(axis=-1)


@pytest.mark.parametrize("seed", range(3))
def test_sixty_bits_are_found_in_300_evaluations(seed):
    result = minimize(wrong, Bits(60), budget=300, target=0, seed=seed)
    assert result.x.dtype == bool and (result.x == TARGET).all()


@pytest.mark.parametrize("preset", ["adaptive", "textbook"])
def test_a_swarm_of_bits(preset):
    swarm = Swarm(Bits(60), preset=preset, iterations=80, seed=0).run(wrong)
    assert swarm.best_value <= 1 and np.isin(swarm.ask(), (0, 1)).all()


def test_three_bits_get_eight_evaluations():
    result = minimize(np.sum, Bits(3), budget=1000, guesses=[[1, 0, 1]])
    assert (result.nfev, result.reason, result.fun) == (8, "exhausted", 0)
    assert result.trials[0].params.tolist() == [True, False, True]


def test_a_good_five_are_found_under_a_limit():
    options = {"budget": 300, "constraints": lambda bits: bits.sum() - 5, "seed": 0}
    result = minimize(lambda bits: -WORTH @ bits, Bits(40), **options)
    assert result.x.sum() == 5 and -result.fun > 0.9 * np.sort(WORTH)[-5:].sum()


def test_a_front_of_worth_against_count():
    options = {"budget": 500, "objectives": 2, "seed": 0}
    front = minimize(lambda bits: (bits.sum(), -WORTH @ bits), Bits(40), **options).front
    best = np.cumsum([0, *np.sort(WORTH)[::-1]])
    assert len(front) > 30
    assert np.median([best[int(count)] + value for count, value in front.values]) < 0.1
