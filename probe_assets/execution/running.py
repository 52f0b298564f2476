"""Work that a pool has been given, and how far it has come."""

import os
import tempfile
import time
import uuid
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from probe_assets.core.progress import Progress
from probe_assets.execution.pools import Pool

_POLL_SECONDS = 1
_PATIENCE_SECONDS = 30


@dataclass
class _Task:
    description: str
    cost: int
    steps_file: Path | None
    steps: int = 0
    """They may outrun the cost, which is an estimate."""

    def steps_done(self) -> int:
        with suppress(OSError):
            return os.path.getsize(self.steps_file or "")
        return 0


class Running:
    """A worker counts its steps as the size of a file. One on another machine counts none."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._folder = tempfile.TemporaryDirectory(
            prefix="probe-steps-", ignore_cleanup_errors=True
        )
        self._tasks: dict[Future[Any], _Task] = {}

    def __len__(self) -> int:
        return len(self._tasks)

    def close(self) -> None:
        self._folder.cleanup()

    def new_steps_file(self) -> Path:
        return Path(self._folder.name, uuid.uuid4().hex)

    def add(
        self, future: Future[Any], description: str, cost: int = 0, steps_file: Path | None = None
    ) -> None:
        self._tasks[future] = _Task(description, cost, steps_file)

    def next_finished(self, pool: Pool) -> Future[Any]:
        """Shows progress meanwhile. Where there is none, it names the oldest task."""
        last_step, patience = time.monotonic(), _PATIENCE_SECONDS
        while not (done := pool.finished(self._tasks, _POLL_SECONDS)):
            if sum(self._show(task, task.steps_done()) for task in self._tasks.values()):
                last_step = time.monotonic()
            elif (silent := time.monotonic() - last_step) > patience:
                patience *= 2
                self._progress.announce(
                    f"Still {next(iter(self._tasks.values())).description}, with no answer for "
                    f"{silent:.0f} s. If the model hangs, press Ctrl-C; finished work is kept."
                )
        task = self._tasks.pop(future := done.pop())
        self._show(task, task.cost)
        if task.steps_file:
            task.steps_file.unlink(missing_ok=True)
        return future

    def _show(self, task: _Task, steps: int) -> bool:
        """Whether the task has moved."""
        before, task.steps = task.steps, max(steps, task.steps)
        if (shown := min(task.steps, task.cost) - before) > 0:
            self._progress.advance(shown)
        return task.steps > before
