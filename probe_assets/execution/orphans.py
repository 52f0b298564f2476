"""A process that is killed outright cannot stop its children, so they stop themselves."""

import contextlib
import os
import threading
import time

import psutil


def exit_with(parent: int) -> None:
    """End when `parent` does, or, if that is a mere `sh -c`, when whatever ran the shell does."""
    caller = _caller_of_shell(parent)

    def watch() -> None:
        while os.getppid() == parent and (caller is None or _caller_of_shell(parent) == caller):
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _caller_of_shell(pid: int) -> int | None:
    """Bash gives its place to the command. Dash, which DVC uses without $SHELL, stays between."""
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.name().endswith("sh") and "-c" in process.cmdline():
            return int(process.ppid())
    return None
