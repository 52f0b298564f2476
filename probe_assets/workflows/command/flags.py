"""Flags that stand for a setting. The setting validates the value."""

from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

from probe_assets.settings.measuring import MethodName


class Flag(NamedTuple):
    name: str
    keys: Sequence[str]
    type: Any
    metavar: str | None
    help: str


def split(section: str) -> Flag:
    text = "train, val or test. By default test, or else val."
    return Flag("--split", [f"{section}.split"], str, "S", text)


def images(section: str, text: str = "How many images to pick.") -> Flag:
    return Flag("--images", [f"{section}.images"], int, "N", text)


def faults(section: str) -> Flag:
    text = "patch,everyday by default. Or surface, camera, a fault's name, or module:name."
    return Flag("--faults", [f"{section}.faults"], str, "LIST", text)


def method(section: str) -> Flag:
    text = f"One of {', '.join(get_args(MethodName))}; by default the first."
    return Flag("--method", [f"{section}.method"], str, "M", text)


def evaluations(section: str) -> Flag:
    text = "Per image: this many patches, and as many everyday faults."
    return Flag("--evaluations", [f"{section}.evaluations"], int, "N", text)


def patches(section: str) -> Flag:
    text = "Patches in one candidate; 1 by default."
    return Flag("--patches", [f"{section}.patches"], int, "N", text)


SEED = Flag("--seed", ["seed"], int, "N", "The same seed gives the same result.")
TRUST = Flag("--trust-model", ["model.trust"], bool, None, "Let a checkpoint run its own code.")
WORKERS = Flag("--workers", ["compute.workers"], int, "N", "Processes; by default one per core.")
DEVICE = Flag("--device", ["compute.device"], str, "D", "cpu (default), cuda, cuda:N or N.")
RUNNING = (
    Flag("--imgsz", ["model.imgsz"], int, "N", "By default, the checkpoint's."),
    Flag("--tile", ["model.tile"], int, "N", "Run the model on tiles of this many pixels a side."),
    Flag("--tile-overlap", ["model.tile_overlap"], float, "SHARE", "Of a side; 0.2 by default."),
    WORKERS,
    DEVICE,
    Flag("--scheduler", ["compute.scheduler"], str, "ADDRESS", "Run on this Dask scheduler."),
    TRUST,
)
"""How a model is run, and where."""
