"""Local processes and Dask workers behind one small interface."""

import os
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

import loky

from probe_assets.core.errors import ProbeError, describe
from probe_assets.detectors.model import Model
from probe_assets.execution.worker import start_local_worker
from probe_assets.settings.model import ComputeSettings

_IDLE_SECONDS = 60
_CONNECT_SECONDS = 10
_WORKER_WAIT_SECONDS = 60


class Pool(Protocol):
    @property
    def size(self) -> int: ...

    def submit(
        self, function: Callable[..., Any], model: Model, *arguments: Any
    ) -> Future[Any]: ...

    def close(self, *, abandon_work: bool) -> None: ...


def open_pool(compute: ComputeSettings) -> Pool:
    if compute.scheduler:
        return DaskPool(compute.scheduler)
    return LocalPool(compute.workers or (loky.cpu_count() if compute.device == "cpu" else 1))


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

    def close(self, *, abandon_work: bool) -> None:
        if abandon_work:
            self._executor.shutdown(kill_workers=True)


class DaskPool:
    """Weights and images travel with the tasks, so workers need no shared filesystem."""

    def __init__(self, address: str) -> None:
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
            self._client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
        except TimeoutError as error:
            self._client.close()
            raise ProbeError(address, "has no workers", remedy) from error
        self._executor = self._client.get_executor(pure=False)
        self._models: dict[str, Any] = {}

    @property
    def size(self) -> int:
        return max(sum(self._client.nthreads().values()), 1)

    def submit(self, function: Callable[..., Any], model: Model, *arguments: Any) -> Future[Any]:
        if model.key not in self._models:
            # A task, unlike scattered data, is made again if the worker that holds it dies.
            self._models = {model.key: self._client.submit(_held, model.with_content(), pure=False)}
        future: Future[Any] = self._executor.submit(function, self._models[model.key], *arguments)
        return future

    def close(self, *, abandon_work: bool) -> None:
        self._client.close()


def _held(model: Model) -> Model:
    return model
