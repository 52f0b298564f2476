"""Local processes and Dask workers behind one small interface."""

import os
import time
from collections import Counter
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import Any, Protocol

import loky

from probe_assets.core.errors import ProbeError, describe
from probe_assets.core.progress import Progress
from probe_assets.detectors.model import Model
from probe_assets.execution.worker import start_local_worker
from probe_assets.settings.model import GPU_WORKERS, ComputeSettings

_IDLE_SECONDS = 60
_CONNECT_SECONDS = 10
_WORKER_WAIT_SECONDS = 60
_POLL_SECONDS = 1
_RESUME = "Start the cluster and run again, or drop --scheduler. Finished work is kept."


class Pool(Protocol):
    @property
    def size(self) -> int: ...

    def submit(
        self, function: Callable[..., Any], model: Model, *arguments: Any
    ) -> Future[Any]: ...

    def finished(self, futures: Collection[Future[Any]], seconds: int) -> set[Future[Any]]:
        """Those that are done, as soon as one is; none, if the time runs out first."""

    def close(self, *, abandon_work: bool) -> None: ...


def open_pool(compute: ComputeSettings, progress: Progress) -> Pool:
    if compute.scheduler:
        return DaskPool(compute.scheduler, progress)
    cores = loky.cpu_count()
    return LocalPool(
        compute.workers or (cores if compute.device == "cpu" else min(cores, GPU_WORKERS))
    )


class LocalPool:
    """Workers stay up for a minute after a command, so a script of several pays start-up once."""

    def __init__(self, workers: int) -> None:
        self.size = workers
        self._executor = loky.get_reusable_executor(
            max_workers=workers,
            timeout=_IDLE_SECONDS,
            initializer=start_local_worker,
            initargs=(os.getpid(),),
            env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"},
        )

    def submit(self, function: Callable[..., Any], model: Model, *arguments: Any) -> Future[Any]:
        future: Future[Any] = self._executor.submit(function, model, *arguments)
        return future

    def finished(self, futures: Collection[Future[Any]], seconds: int) -> set[Future[Any]]:
        return wait(futures, seconds, FIRST_COMPLETED).done

    def close(self, *, abandon_work: bool) -> None:
        if abandon_work:
            self._executor.shutdown(kill_workers=True)


class DaskPool:
    """Weights and images travel with the tasks, so workers need no shared filesystem."""

    def __init__(self, address: str, progress: Progress) -> None:
        self._address, self._progress = address, progress
        try:
            from distributed import Client
        except ImportError as error:
            remedy = 'Install the `dask` extra: pip install ".[dask]".'
            raise ProbeError("--scheduler", "Dask is not installed", remedy) from error
        remedy = "Start `dask scheduler` and its workers, or drop --scheduler."
        try:
            self._client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ProbeError(address, f"cannot be reached ({describe(error)})", remedy) from error
        try:
            self._wait_for_a_worker()
        except ProbeError:
            self._client.close()
            raise
        self._models: dict[str, Any] = {}
        self._sent_to: dict[Future[Any], str] = {}

    @property
    def size(self) -> int:
        return max(sum(self._threads().values()), 1)

    def submit(self, function: Callable[..., Any], model: Model, *arguments: Any) -> Future[Any]:
        if model.key not in self._models:
            # A task, unlike scattered data, is made again if the worker that holds it dies.
            self._models = {model.key: self._client.submit(_held, model.with_content(), pure=False)}
        # Dask would pile the tasks on the worker that holds the model, for the others to steal.
        worker = self._least_busy()
        executor = self._client.get_executor(pure=False, workers=worker, allow_other_workers=True)
        future: Future[Any] = executor.submit(function, self._models[model.key], *arguments)
        self._sent_to[future] = worker
        return future

    def finished(self, futures: Collection[Future[Any]], seconds: int) -> set[Future[Any]]:
        if not (done := wait(futures, seconds, FIRST_COMPLETED).done):
            self._wait_for_a_worker()  # With none left, Dask keeps the tasks waiting for ever.
            return set()
        if not (uncancelled := {future for future in done if not future.cancelled()}):
            raise ProbeError(self._address, "the scheduler was lost", _RESUME)
        return uncancelled

    def close(self, *, abandon_work: bool) -> None:
        self._client.close()

    def _least_busy(self) -> str:
        self._sent_to = {task: to for task, to in self._sent_to.items() if not task.done()}
        tasks, threads = Counter(self._sent_to.values()), self._wait_for_a_worker()
        return min(threads, key=lambda worker: tasks[worker] / threads[worker])

    def _wait_for_a_worker(self) -> dict[str, int]:
        """Each worker's threads, as soon as there is one."""
        if threads := self._threads():
            return threads
        self._progress.note(f"{self._address} has no workers. Waiting {_WORKER_WAIT_SECONDS} s.")
        deadline = time.monotonic() + _WORKER_WAIT_SECONDS
        while not (threads := self._threads()):
            if time.monotonic() > deadline:
                cause = f"has no workers, and none came in {_WORKER_WAIT_SECONDS} s"
                raise ProbeError(self._address, cause, _RESUME)
            time.sleep(_POLL_SECONDS)
        return threads

    def _threads(self) -> dict[str, int]:
        if self._client.status == "running":
            with suppress(OSError):
                return dict(self._client.nthreads())
        raise ProbeError(self._address, "the scheduler was lost", _RESUME)


def _held(model: Model) -> Model:
    return model
