"""A run that dies with its Dagster stays "started", and would hold up the queue for ever."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
import psutil

from probe_assets.core.errors import ProbeError

_TAG = "probe/process"
_IN_PROGRESS = dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED])


def sign_run(instance: dg.DagsterInstance, run_id: str) -> None:
    instance.add_run_tags(run_id, {_TAG: _signature(os.getpid())})


@contextmanager
def signed_run(context: dg.OpExecutionContext | dg.AssetExecutionContext) -> Iterator[None]:
    """Bad input ends the run with its one line, and not with a traceback."""
    sign_run(context.instance, context.run.run_id)
    try:
        yield
    except ProbeError as error:
        raise dg.Failure(str(error)) from None


def live_runs(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    """The runs in progress, once those whose process is gone have been marked as failed."""
    for run in instance.get_runs(_IN_PROGRESS):
        host, _, process = run.tags.get(_TAG, "").partition(" ")
        if host == socket.gethostname() and _signature(int(process.split()[0])) != run.tags[_TAG]:
            instance.report_run_failed(run, "Its process is gone. Run it again to carry on.")
    return list(instance.get_runs(_IN_PROGRESS))


def _signature(pid: int) -> str:
    """With the time from boot to its start, since process ids are reused."""
    try:
        started = f"{psutil.Process(pid).create_time() - psutil.boot_time():.1f}"
    except psutil.NoSuchProcess:
        started = "gone"
    return f"{socket.gethostname()} {pid} {started}"
