"""What a trial costs beyond its training: in one process, and on a Dask cluster on loopback.

The cluster has two workers, and one is killed midway.
"""

import os
import signal
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster

from experiments.harness import markdown
from mlclf.data import read_dataset, sample
from mlclf.search import Options, search
from mlclf.search.records import JOURNAL

TRIALS = 60


def run(
    name: str, workers: int, cluster: str | None = None, victim: int | None = None
) -> list[object]:
    data, moments = read_dataset(sample.TRAIN), []
    with tempfile.TemporaryDirectory() as folder:
        watcher = threading.Thread(target=watch, args=(Path(folder, JOURNAL), moments, victim))
        watcher.start()
        options = Options(trials=TRIALS, cluster=cluster)
        found = search(data.texts, data.labels, folder, options, dim=16, filters=16, epochs=2)
        watcher.join()
    assert found.trials is not None
    # The last third is past start-up, and past the kill.
    last = found.trials.trials[-TRIALS // 3 :]
    busy, cycle = np.mean([trial.seconds for trial in last]), np.diff(moments)[-len(last) :].mean()
    finished = sum(trial.state != "failed" for trial in found.trials.trials)
    return [
        name,
        f"{finished} of {TRIALS}",
        f"{1e3 * busy:.0f}",
        f"{1e3 * (cycle * workers - busy):.0f}",
    ]


def watch(journal: Path, moments: list[float], victim: int | None) -> None:
    """Note when each trial ends, and kill the victim after a third of them."""
    give_up = time.monotonic() + 600
    while len(moments) < TRIALS and time.monotonic() < give_up:
        time.sleep(0.01)
        text = journal.read_text() if journal.exists() else ""
        ended = sum(text.count(f'"{state}"') for state in ("complete", "stopped", "failed"))
        moments += [time.monotonic()] * (ended - len(moments))
        if victim and ended >= TRIALS // 3:
            os.kill(victim, signal.SIGKILL)
            victim = None


def main() -> None:
    rows = [run("one process", workers=1)]
    local = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with local, Client(local) as client:
        victim = min(client.run(os.getpid).values())
        for nanny in local.workers.values():
            nanny.auto_restart = False
        rows.append(run("Dask, one of two workers killed", 1, local.scheduler_address, victim))
    print(markdown(["where", "trials finished", "ms in a trial", "ms between trials"], rows))


if __name__ == "__main__":
    main()
