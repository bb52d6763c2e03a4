"""The projected-token kernel against stock torch layers."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn import functional

from mlclf.data.targets import Targets
from mlclf.fitting.losses import Loss
from mlclf.inference.scorers import token_table
from mlclf.networks.base import Shape
from mlclf.networks.feeds import TokenFeed
from mlclf.networks.text_cnnm import TextCNNM, TextCNNMSettings
from mlclf.networks.text_cnnm_gradients import Gradients
from mlclf.text.vocabulary import Packed

TEXTS = [[3, 1, 4, 1, 5, 9, 2, 6, 5, 3], [7], [], [2, 7, 1], [0, 8, 2, 8, 1, 8]]
SIZES, FILTERS, DIM, IDS, LABELS, NETWORKS = (1, 2, 3, 5), 37, 6, 11, 4, 3


def packed(texts):
    ids = np.array([token for text in texts for token in text], np.int32)
    return Packed(ids, np.cumsum([0, *map(len, texts)]))


def batch_of(texts):
    feed = TokenFeed([packed(texts)])
    return feed.arguments(np.arange(len(texts)), torch.device("cpu"))[0]


@pytest.fixture(params=[FILTERS, 5])  # more than a run of lanes, and less
def network(request):
    torch.manual_seed(0)
    settings = TextCNNMSettings(SIZES, request.param, slope=0.2, dropout=0)
    network = TextCNNM(settings, Shape((IDS,), DIM, LABELS, NETWORKS))
    for parameter in network.parameters():
        parameter.data.normal_()
    return network


def stock_logits(network, index):
    """Embedding, Conv1d, Leaky ReLU, max-pooling and a linear layer, one text at a time."""
    vectors = network.vectors[0].weight.view(NETWORKS, IDS, DIM)[index]
    filters = network.settings.filters
    kernels = network.taps[index].split([size * filters for size in SIZES])
    rows = []
    for text in TEXTS:
        features = []
        for size, taps, bias in zip(
            SIZES, kernels, network.bias[index, 0].split(filters), strict=True
        ):
            x = functional.pad(vectors[text].T, (0, max(size - len(text), 0)))
            weights = {"weight": taps.view(size, filters, DIM).permute(1, 2, 0), "bias": bias}
            maps = torch.func.functional_call(torch.nn.Conv1d(DIM, filters, size), weights, x)
            features.append(functional.leaky_relu(maps, 0.2).max(dim=1).values)
        rows.append(torch.cat(features))
    return torch.stack(rows) @ network.head.weight[index].T + network.head.bias[index]


def test_outputs_and_gradients_equal_conv1d(network):
    ours = network(batch_of(TEXTS))
    stock = torch.stack([stock_logits(network, index) for index in range(NETWORKS)])
    torch.testing.assert_close(ours, stock, atol=1e-4, rtol=1e-5)
    pull, parameters = torch.randn_like(ours), list(network.parameters())
    gradients = (torch.autograd.grad(logits, parameters, pull) for logits in (ours, stock))
    for got, expected in zip(*gradients, strict=True):
        torch.testing.assert_close(got.to_dense(), expected, atol=1e-3, rtol=1e-4)


def test_dropout_drops_each_networks_share_and_keeps_the_mean():
    """With one token and a slope of 1 the network is linear, so the mean is exact."""
    torch.manual_seed(0)
    settings = TextCNNMSettings((1, 2), 10, slope=1, vector_dropout=0.5)
    network, batch = TextCNNM(settings, Shape((IDS,), DIM, 20, 2)), batch_of([[7]])
    network.dropouts = np.array([0.2, 0.6])
    network.vectors[0].weight.data.normal_()
    network.head.weight.data[:] = torch.eye(20)
    with torch.no_grad():
        draws = torch.stack([network(batch) for _ in range(4000)])
        torch.testing.assert_close(draws.mean(dim=0), network.eval()(batch), atol=0.08, rtol=0)
    assert (draws == 0).sum(dim=(2, 3)).unique(dim=0).tolist() == [[4, 12]]


@pytest.mark.parametrize(("precision", "tolerance"), [(32, 1e-4), (16, 3e-3), (8, 2e-2)])
@pytest.mark.parametrize("cap", [0, token_table.TABLE_BYTES])
def test_the_compiled_scorer_gives_the_networks_logits(
    network, cap, precision, tolerance, monkeypatch
):
    monkeypatch.setattr(token_table, "TABLE_BYTES", cap)
    texts = TEXTS * 3
    vocabulary = SimpleNamespace(encode=packed)
    scorer = network.compiled([vocabulary], precision)
    with torch.no_grad():
        expected = network.eval()(batch_of(texts)).mean(dim=0).numpy()
    for some in 2, len(texts), 4:  # the table grows with the tokens that it meets
        found = scorer.logits(texts[:some])
        np.testing.assert_allclose(found, expected[:some], atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize("texts", [TEXTS, [[], []]])
@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("dropout", [0, 0.4])
def test_the_gradients_by_hand_equal_autograds(network, texts, exclusive, dropout, monkeypatch):
    network.dropouts[:] = dropout
    network.settings = replace(network.settings, vector_dropout=dropout)
    monkeypatch.setattr(torch, "randperm", lambda count, device: torch.arange(count).flip(0))
    same_draws = SimpleNamespace(permutation=lambda count: np.arange(count)[::-1])
    targets = Targets.of(np.random.default_rng(0).random((len(texts), LABELS)))
    loss, batch = Loss.of(targets, np.arange(len(texts)), exclusive, 3.0), batch_of(texts)
    loss(network(batch)).sum().backward()
    found = Gradients(network, same_draws)(*(own.numpy() for own in batch[:3]), loss.slopes)
    for name, parameter in network.named_parameters():
        values, rows = found[name]
        expected = parameter.grad.to_dense().numpy()
        if rows is not None:
            values, given = np.zeros_like(expected), values
            values.reshape(-1, expected.shape[-1])[rows] = given
        np.testing.assert_allclose(values, expected, atol=2e-3)
