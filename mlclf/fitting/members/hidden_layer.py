"""A head with a hidden layer, which learns more than a ridge from an encoder given enough rows."""

import math

import numpy as np
import torch
from torch import nn

from mlclf.data.targets import Targets
from mlclf.fitting.losses import Loss
from mlclf.inference.reader import Features
from mlclf.inference.scorers.pretrained import Head
from mlclf.networks.devices import seeded
from mlclf.threads import set_threads

_UNITS, _BATCH_SIZE, _TEXTS_TO_SEE = 512, 256, 110_000
_RATE, _WEIGHT_DECAY = 1e-3, 0.05
_LIKENESS_SCALE = 10  # cosines vary little, and their slopes must keep up with the other weights


def fit_hidden_head(features: Features, targets: Targets, exclusive: bool, seed: int) -> Head:
    set_threads()
    x, likeness = (torch.from_numpy(own.astype(np.float32)) for own in features)
    mean, spread, usual = x.mean(dim=0), x.std(dim=0) + 1e-3, likeness.mean()
    x.sub_(mean).div_(spread)
    likeness.sub_(usual).mul_(_LIKENESS_SCALE)
    epochs = math.ceil(_TEXTS_TO_SEE / len(x))
    with seeded(seed):
        hidden, last = nn.Linear(x.shape[1], _UNITS), nn.Linear(_UNITS, len(targets.classes))
        last.bias.data[:] = torch.from_numpy(targets.prior_logits(exclusive))
        network = nn.Sequential(nn.Dropout(0.2), hidden, nn.ReLU(), nn.Dropout(0.3), last)
        slopes = nn.Parameter(torch.full((2, 1), 0.5))
        trained = [*network.parameters(), slopes]
        optimizer = torch.optim.AdamW(trained, weight_decay=_WEIGHT_DECAY, fused=True)
        batches = [own for _ in range(epochs) for own in torch.randperm(len(x)).split(_BATCH_SIZE)]
        rates = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, len(batches), pct_start=0.1)
        for texts in batches:
            logits = network(x[texts]) + (likeness[texts] * slopes).sum(dim=1)
            Loss.of(targets, texts.numpy(), exclusive)(logits[None]).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
            rates.step()
    with torch.no_grad():
        slopes_of_labels = _LIKENESS_SCALE * slopes.expand(-1, len(last.bias))
        arrays = {
            "mean": mean,
            "weights": hidden.weight.T / spread[:, None],
            "slopes": slopes_of_labels,
            "biases": last.bias - usual * slopes_of_labels.sum(dim=0),
            "hidden_biases": hidden.bias,
            "outputs": last.weight.T,
        }
    return Head(**{name: own.detach().contiguous().numpy() for name, own in arrays.items()})
