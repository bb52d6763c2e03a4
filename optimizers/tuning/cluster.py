"""Trials on the workers of a Dask scheduler."""

import pickle
import uuid
from concurrent.futures import Future
from typing import Any

from optimizers.errors import SettingError, import_extra
from optimizers.result import Trial
from optimizers.tuning.workers import Evaluator, Outcome, Workers

import_extra("distributed", "dask")

import cloudpickle  # noqa: E402
from distributed import Client, KilledWorker, WorkerPlugin, get_worker  # noqa: E402


class _ObjectivePlugin(WorkerPlugin):
    """The scheduler sends a plugin once to every worker, also to those that join later."""

    def __init__(self, evaluate: Evaluator) -> None:
        # As bytes, so that the scheduler need not import the objective's code.
        self.packed = cloudpickle.dumps(evaluate)
        self.evaluate: Evaluator | None = None


def _evaluate_on_worker(name: str, trial: Trial) -> Outcome:
    plugin: Any = get_worker().plugins[name]
    if plugin.evaluate is None:
        plugin.evaluate = pickle.loads(plugin.packed)
    return plugin.evaluate(trial)


class ClusterWorkers(Workers):
    """Keeps every worker thread busy. Dask runs the trial of a lost worker again elsewhere."""

    def __init__(self, evaluate: Evaluator, cluster: Any, jobs: int | None) -> None:
        super().__init__(evaluate)
        self._owns_client = not isinstance(cluster, Client)
        try:
            self._client = Client(cluster, set_as_default=False) if self._owns_client else cluster
        except (OSError, ValueError) as error:
            raise SettingError(f"no Dask scheduler answers at {cluster}: {error}") from error
        self._jobs = None if jobs == -1 else jobs
        self._name = f"optimizers-{uuid.uuid4().hex}"
        self._client.register_plugin(_ObjectivePlugin(evaluate), name=self._name)
        self._executor = self._client.get_executor(pure=False)

    def slots(self) -> int:
        threads = max(1, sum(self._client.nthreads().values()))
        return min(threads, self._jobs or threads)

    def available(self) -> bool:
        return bool(self._client.nthreads())

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        self._client.unregister_worker_plugin(self._name)
        if self._owns_client:
            self._client.close()

    def _submit(self, trial: Trial) -> Future[Outcome]:
        return self._executor.submit(_evaluate_on_worker, self._name, trial)

    def _collect(self, future: Future[Outcome], trial: Trial) -> Outcome:
        if isinstance(error := future.exception(), KilledWorker):
            return Outcome(trial, None, f"every worker that ran it died: {error}")
        return future.result()
