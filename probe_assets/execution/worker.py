"""What runs inside a worker."""

import contextlib
import ctypes
import gc
import os
import signal
import sys
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
from threadpoolctl import threadpool_limits

from probe_assets.core.errors import ProbeError
from probe_assets.core.images import decode_image
from probe_assets.detectors.base import Detector
from probe_assets.detectors.class_map import ClassMap
from probe_assets.detectors.model import Model
from probe_assets.execution.orphans import exit_with
from probe_assets.execution.start_up import collect_garbage_rarely
from probe_assets.execution.unit import ImageUnderTest, Tables, Unit

_loaded = threading.local()
_MOST_OPEN = 2
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def describe_model(model: Model, device: str) -> dict[str, Any]:
    detector = _detector(model, device)
    return {
        "names": sorted(detector.names.items()),
        "preprocessing": detector.preprocessing,
        "has_gradients": detector.has_gradients,
        "images_at_once": detector.images_at_once,
        "notes": detector.notes,
    }


def run_units(
    model: Model,
    device: str,
    classes: ClassMap,
    units: Sequence[Unit],
    contents: Sequence[bytes],
    steps_file: Path,
) -> list[Tables]:
    detector = _detector(model, device)

    def advance(steps: int) -> None:
        with contextlib.suppress(OSError), steps_file.open("ab") as file:
            file.write(bytes(steps))

    def run(unit: Unit, content: bytes) -> Tables:
        image = decode_image(content, unit.sample.path)
        try:
            return unit.job.run(ImageUnderTest(unit.sample, image, detector, classes, advance))
        except ProbeError as error:
            cause = f"{error.cause.rstrip('.')}, on {unit.sample.name}"
            raise ProbeError(error.where, cause, error.remedy) from error

    tables = detector.side_by_side(
        [partial(run, *one) for one in zip(units, contents, strict=True)]
    )
    gc.collect()  # A search's cycles hold the image and its activations.
    gc.freeze()  # What is left is lasting, such as a library that was imported late.
    return tables


def start_local_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it even if it is killed outright."""
    from loky import process_executor

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with(parent)
    collect_garbage_rarely()
    os.dup2(2, 1)  # A user's model may print, and --json must print only JSON.
    # loky would take the kernels that fill up in the first units for a leak, and restart us.
    process_executor._MAX_MEMORY_LEAK_SIZE = 2**30


def _detector(model: Model, device: str) -> Detector:
    """The last two stay open, because the gate goes back and forth between its models."""
    key = model.key, model.settings.confident, device
    detectors: dict[tuple[str, float, str], Detector] = vars(_loaded).setdefault("detectors", {})
    if key not in detectors:
        if len(detectors) == _MOST_OPEN:
            del detectors[next(iter(detectors))]
            gc.unfreeze()
            gc.collect()
        _use_one_thread()
        detectors[key] = _open(model, device)
        _use_one_thread()
        keep_freed_memory()
        gc.freeze()  # So that a collection need not visit the libraries.
    detectors[key] = detectors.pop(key)
    return detectors[key]


def _open(model: Model, device: str) -> Detector:
    detector, settings = model.open(device), model.settings
    if settings.tile is None:
        return detector
    from probe_assets.detectors.tiled import TiledDetector

    return TiledDetector(detector, settings.tile, settings.tile_overlap)


def _use_one_thread() -> None:
    """Threads would reorder sums, and results must not depend on the machine's size."""
    threadpool_limits(1)
    cv2.setNumThreads(0)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def keep_freed_memory() -> None:
    """By default glibc hands each large tensor back, and the next pass faults it in again."""
    with contextlib.suppress(OSError, AttributeError):
        mallopt = ctypes.CDLL("libc.so.6").mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 512 * 2**20)
