"""A fault that a user wrote, named as `module:name`."""

import inspect
import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from probe_assets.core.errors import ProbeError, describe
from probe_assets.core.plugins import load_plugin
from probe_assets.faults.everyday import CameraFault, EverydayFault, SurfaceFault
from probe_assets.faults.protocol import render

CONTRACT = "docs/faults.md shows how to write a fault."
TRIAL_BOX = np.array([24.0, 20.0, 72.0, 60.0])


def load_fault_class(reference: str, folder: Path) -> type[EverydayFault]:
    found = load_plugin(reference, folder)
    if not (isinstance(found, type) and issubclass(found, SurfaceFault | CameraFault)):
        cause = "is not a subclass of probe_assets.SurfaceFault or CameraFault"
        raise ProbeError(reference, cause, CONTRACT)
    if inspect.isabstract(found):
        raise ProbeError(reference, f"has no `{min(found.__abstractmethods__)}` method", CONTRACT)
    return found


def check_fault(fault: EverydayFault) -> None:
    """Paint it once now, rather than let it fail or mislead an hour into a search."""
    try:
        broken_rule = _broken_rule(fault)
    except Exception as error:
        raise ProbeError(fault.name, f"failed with {describe(error)}", CONTRACT) from error
    if broken_rule:
        raise ProbeError(fault.name, broken_rule, CONTRACT)


def _broken_rule(fault: EverydayFault) -> str | None:
    image = np.random.default_rng(0).integers(0, 256, (80, 96, 3), dtype=np.uint8)
    restored = type(fault)(**json.loads(json.dumps(fault.stored())))
    full, again, faint = (
        render(image, (one,))[0] for one in (fault, restored, replace(fault, severity=0.001))
    )
    if not isinstance(fault.describe("object"), str):
        return "its `describe` returns no text"
    if not np.array_equal(full, again):
        return "paints other pixels each time, so take its random numbers from `self.random()`"
    if np.array_equal(full, image):
        return "changes nothing at severity 1"
    if np.array_equal(full, faint):
        return "paints the same at every severity, so scale it by `self.severity`"
    return None
