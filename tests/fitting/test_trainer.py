from dataclasses import replace

import numpy as np
import pytest
import torch

from mlclf.fitting import adam, trainer
from mlclf.fitting.members.network import NetworkSpec
from mlclf.fitting.monitor import Monitor
from mlclf.networks import feeds


@pytest.mark.parametrize("by_length", [False, True])
@pytest.mark.parametrize("rows", [5, 32, 33, 66])
def test_an_epoch_uses_every_row_once(rows, by_length):
    plan = feeds.shuffled(np.arange(rows) % 7, 32, by_length, np.random.default_rng(0))
    assert sorted(np.concatenate(plan)) == list(range(rows))
    assert min(map(len, plan)) > 1
    assert max(map(len, plan)) <= 32


@pytest.mark.parametrize("update", [adam.compiled_update, adam.device_update])
def test_adam_equals_torchs_at_each_networks_own_rate(update, monkeypatch):
    monkeypatch.setattr(adam, "compiled_update", update)
    torch.manual_seed(0)
    stacked, rates = torch.nn.Parameter(torch.randn(2, 5, 9)), np.array([0.1, 0.01])
    singles = [torch.nn.Parameter(weights.detach().clone()) for weights in stacked]
    groups = [{"params": [p], "lr": rate} for p, rate in zip(singles, rates, strict=True)]
    ours, stock = (
        adam.Adam({"a": adam.Group(stacked, rates, 0.1)}),
        torch.optim.AdamW(groups, weight_decay=0.1),
    )
    for _ in range(5):
        stacked.grad = torch.randn_like(stacked)
        singles[0].grad, singles[1].grad = stacked.grad.clone()
        ours.step(1.0)
        stock.step()
    torch.testing.assert_close(stacked, torch.stack(singles), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("update", [adam.compiled_update, adam.device_update])
def test_adam_leaves_unused_rows_alone(update, monkeypatch):
    monkeypatch.setattr(adam, "compiled_update", update)
    table = torch.nn.Parameter(torch.ones(4, 8))
    optimizer = adam.Adam({"a": adam.Group(table, np.array([0.1]), 0.5)})
    torch.nn.functional.embedding(torch.tensor([2, 0]), table, sparse=True).sum().backward()
    optimizer.step(1.0)
    assert (table[:, 0] < 1).tolist() == [True, False, True, False]


@pytest.fixture
def untrained(prepare, small):
    held, settings = prepare(
        **small | {"tokens": "chars", "ensemble": 2, "epochs": 8, "patience": 1}
    )
    (spec,), task = NetworkSpec.specs(settings), held.folds[0].task
    return task, spec.untrained(task)


def test_each_network_goes_back_to_its_best_epoch(untrained, monkeypatch):
    task, member = untrained
    script, seen = iter([(0.5, 0.1), (0.9, 0.2), (0.2, 0.9), *[(0.1, 0.1)] * 5]), []

    def validate(network, *_):
        seen.append(network.taps.detach().clone())
        return np.array(next(script))

    monkeypatch.setattr(trainer, "_validate", validate)
    assert member.train(task, Monitor()).epochs.tolist() == [2, 3]
    assert len(seen) == 5  # half of the epochs, and one of patience
    assert torch.equal(member.network.taps, torch.stack([seen[1][0], seen[2][1]]))


def test_networks_of_a_population_can_differ_in_rate(untrained):
    task, member = untrained
    before = member.network.taps.detach().clone()
    member.train(task, Monitor(), rate_scales=np.array([1.0, 0.0]))
    assert [torch.equal(*pair) for pair in zip(before, member.network.taps, strict=True)] == [
        False,
        True,
    ]


def test_the_best_of_several_variants_is_kept_with_its_own_settings(untrained, monkeypatch):
    task, member = untrained
    monkeypatch.setattr(trainer, "_validate", lambda *_: np.array([0.1, 0.2, 0.9, 0.3]))
    spec = replace(member.spec, population=1)
    scorer, best = replace(spec, architecture=replace(spec.architecture, variants=4)).fit(
        task, Monitor()
    )
    assert len(scorer.arrays["taps"]) == best.architecture.variants == 1
    assert best.training.rate != spec.training.rate
    assert best.architecture.dropout != spec.architecture.dropout
