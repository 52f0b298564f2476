"""Progress on standard error: a bar with the time left, or plain lines where that is a log."""

import time
from datetime import timedelta
from typing import Self

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from probe_assets.core.errors import printable
from probe_assets.core.progress import Progress

_SECONDS_BETWEEN_LINES, _SECONDS_TO_ESTIMATE = 10, 3


class TerminalProgress(Progress):
    def __init__(self) -> None:
        self._console = Console(stderr=True, soft_wrap=True)
        self._bars = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(),
            bars.TextColumn("left"),
            console=self._console,
            transient=True,
            speed_estimate_period=600,
            disable=not self._console.is_terminal,
        )
        self._last_line = time.monotonic()
        self._notes: list[str] = []
        self._notes_shown = 0

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._console.is_terminal:
            self._bars.stop()
        if error_type is None:
            self._show_notes()

    def start(self, task: str, total: int) -> None:
        self._show_notes()
        for earlier in self._bars.task_ids:
            self._bars.remove_task(earlier)
        self._bars.add_task(printable(task), total=total)

    def advance(self, steps: int = 1) -> None:
        task = self._bars.tasks[-1]
        self._bars.advance(task.id, steps)
        is_due = time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES
        if is_due and (task.elapsed or 0) > _SECONDS_TO_ESTIMATE and not self._console.is_terminal:
            self._last_line = time.monotonic()
            seconds = (task.elapsed or 0) * (task.remaining or 0) / max(task.completed, 1)
            left = timedelta(seconds=round(task.time_remaining or seconds))
            self._console.print(Text(f"{task.description}: {task.percentage:.0f}%, {left} left"))

    def note(self, message: str) -> None:
        """Held until work starts or ends, so that a refusal stands alone on its line."""
        if message not in self._notes:
            self._notes.append(message)

    def announce(self, message: str) -> None:
        self._console.print(Text.assemble(("note: ", "yellow"), printable(message)))

    def _show_notes(self) -> None:
        for message in self._notes[self._notes_shown :]:
            self.announce(message)
        self._notes_shown = len(self._notes)
