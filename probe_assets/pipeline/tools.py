"""Run git and DVC, with this Python's own `probe` and `dvc` first on the path."""

import os
import re
import subprocess
import sys
import sysconfig
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.core.offline import SWITCHES

DVC = (sys.executable, "-m", "dvc")


def tool_environment() -> dict[str, str]:
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    return {**os.environ, **SWITCHES, "PATH": path}


class ReproFailedError(ProbeError):
    """Its cause is the last lines that DVC printed."""

    @property
    def address(self) -> str | None:
        """The stage whose command failed; None if DVC stopped for another reason, like a lock."""
        found = re.search(r"failed to reproduce '([^']+)': failed to run:", self.cause)
        return found[1] if found else None


def reproduce(root: Path, addresses: Sequence[str], log: Callable[[str], None]) -> None:
    """Bring stages, and whatever they need, up to date."""
    last_lines: deque[str] = deque(maxlen=4)
    with subprocess.Popen(
        [*DVC, "repro", *addresses],
        cwd=root,
        env=tool_environment() | {"PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="backslashreplace",
    ) as process:
        try:
            for line in filter(None, map(str.rstrip, process.stdout or ())):
                last_lines.append(line)
                log(line)
        except BaseException:
            # A cancelled run. DVC ignores an interrupt while a stage runs; the stage ends with it.
            process.kill()
            raise
    if process.returncode:
        raise ReproFailedError("dvc repro", " ".join(last_lines), "Mend that, and run again.")


def run_tool(folder: Path, *command: str, check: bool = True) -> subprocess.CompletedProcess[str]:
    try:
        done = subprocess.run(
            command, cwd=folder, env=tool_environment(), capture_output=True, text=True
        )
    except FileNotFoundError as error:
        raise ProbeError(command[0], "is not installed", "Install it, and run again.") from error
    if check and done.returncode:
        said = done.stderr.strip().partition("\n")[0]
        name = "dvc" if command[: len(DVC)] == DVC else command[0]
        raise ProbeError(folder, f"{name} failed ({said})", "Mend that, and run again.")
    return done
