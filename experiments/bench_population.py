"""Training steps a second: a population of Text-CNNMs in one program, and one stock network.

It uses a GPU where there is one.
"""

import argparse
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from experiments.harness import load, markdown, timed
from mlclf.data.examples import Examples
from mlclf.fitting import pipeline
from mlclf.fitting.losses import Loss
from mlclf.fitting.members.network import NetworkSpec, Population
from mlclf.fitting.monitor import Monitor
from mlclf.fitting.task import Task
from mlclf.networks import feeds
from mlclf.networks.devices import find_device


class StockCNN(nn.Module):
    def __init__(self, ids: int, labels: int, spec: NetworkSpec) -> None:
        super().__init__()
        dim, filters, sizes = (
            spec.vectors.dim,
            spec.architecture.filters,
            spec.architecture.kernel_sizes,
        )
        self.vectors = nn.Embedding(ids, dim)
        self.kernels = nn.ModuleList(nn.Conv1d(dim, filters, k, padding=k - 1) for k in sizes)
        linear = nn.Linear(len(sizes) * filters, labels)
        self.head = nn.Sequential(nn.LeakyReLU(), nn.Dropout(spec.architecture.dropout), linear)

    def forward(self, ids: Tensor) -> Tensor:
        x = self.vectors(ids).mT
        return self.head(torch.cat([kernel(x).amax(dim=2) for kernel in self.kernels], dim=1))


def stock_epoch(task: Task, member: Population, device: torch.device) -> float:
    """Seconds for an epoch, on batches of like length that are already on the device."""
    spec, (vocabulary,) = member.spec, member.vocabularies
    ids, offsets = vocabulary.encode(task.train.corpus)
    texts = torch.from_numpy(ids).split(np.diff(offsets).tolist())
    plan = feeds.shuffled(
        np.diff(offsets), spec.training.batch_size, True, np.random.default_rng(0)
    )
    inputs = [nn.utils.rnn.pad_sequence([texts[t] for t in own], True).to(device) for own in plan]
    truths = [Loss.of(task.train.targets, own, task.exclusive) for own in plan]
    network = StockCNN(len(vocabulary) + 1, len(task.taxonomy.names), spec).to(device)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)

    def run(steps: int) -> float:
        for x, truth in zip(inputs[:steps], truths, strict=False):
            optimizer.zero_grad()
            loss = truth(network(x)[None]).sum()
            loss.backward()
            optimizer.step()
        return loss.item()  # waits for the device

    run(5)
    return timed(lambda: run(len(plan)))[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="duee_events")
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    train, device = load(options.data).train, find_device(options.device)
    given = {"tokens": "chars", "epochs": 1, "device": options.device}
    held, settings = pipeline.prepare("text-cnnm", given, Examples.of(train))
    (spec,), task = NetworkSpec.specs(settings), held.folds[0].task
    rows, stock = [], None
    for size in 1, 1, 20:  # the first is a warm-up
        member = replace(spec, population=size).untrained(task)
        stock = stock or stock_epoch(task, member, device)
        seconds, outcome = timed(lambda member=member: member.train(task, Monitor()))  # type: ignore[misc]
        steps = size * np.ceil(len(task.train.corpus) / spec.training.batch_size)
        f1 = 100 * outcome.scores.mean()
        rows.append(
            [device, size, f"{steps / seconds:,.0f}", f"{size * stock / seconds:.1f}", f"{f1:.1f}"]
        )
    header = ["device", "networks", "steps/s", "times the stock network", "validation F1"]
    print(markdown(header, rows[1:]))


if __name__ == "__main__":
    main()
