"""How many threads a training may use. The package imports this before PyTorch."""

import os

from loky import cpu_count

_ASKED_FOR = os.environ.get("OMP_NUM_THREADS", "")
"""Read now, since Ultralytics sets it to 1 as it is imported."""


def training_threads(workers: int | None) -> int:
    """loky counts the cores that the process may use, within its container's limit."""
    asked_for = int(_ASKED_FOR) if _ASKED_FOR.isdigit() else None
    return min(filter(None, (cpu_count(), workers, asked_for)))
