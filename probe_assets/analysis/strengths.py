"""A fault's strength in its own unit, whatever its place, colour or direction."""

from dataclasses import replace
from typing import Any

import numpy as np

from probe_assets.faults.amounts import percent
from probe_assets.faults.camera.colour_cast import ColourCast
from probe_assets.faults.camera.compression import Compression
from probe_assets.faults.camera.exposure import Exposure
from probe_assets.faults.everyday import EverydayFault
from probe_assets.faults.scenarios import camera, warps
from probe_assets.faults.space import FaultSpace
from probe_assets.faults.surface.scratch import Scratch

_A_LEVEL = {
    "rotate": (warps.DEGREES_A_LEVEL, "a turn of {}°"),
    "tilt": (warps.TILT_DEGREES_A_LEVEL, "a tilt of {}°"),
    "crop": (100 * warps.CROP_A_LEVEL, "{}% off the frame"),
    "blur": (camera.BLUR_A_LEVEL, f"a sigma of {{}} px in {camera.REFERENCE_SIDE}"),
    "darken": (100 * camera.DARKENING_A_LEVEL, "{}% less light"),
    "noise": (camera.NOISE_A_LEVEL, "a sigma of {} grey values"),
    "overexpose": (camera.STOPS_A_LEVEL, "+{} stops"),
    "underexpose": (camera.STOPS_A_LEVEL, "−{} stops"),
}


def fault_strength(space: FaultSpace, severity: float, median_side: float) -> str:
    box = np.array([0, 0, median_side, median_side])
    match space.draw(np.random.default_rng(0), severity, box):
        case Exposure() as fault:
            ways = (replace(fault, direction=direction) for direction in (-1, 1))
            return " or ".join(dict.fromkeys(way.describe("") for way in ways))
        case ColourCast() as fault:
            return f"a colour cast of {percent(fault.severity * fault.gain)}"
        case Scratch() as fault:
            return f"scratches {percent(fault.severity * fault.width)} as wide as the object"
        case fault:
            return fault.describe("object")


def severity_within(space: FaultSpace, fault: EverydayFault) -> float:
    """Its severity under the limits of `space`. Of several, the one that grew most counts."""
    limits: dict[str, Any] = space.limits
    spans = zip(_spans(fault), _spans(replace(fault, **limits)), strict=True)
    return fault.severity * min((then / now for then, now in spans if now), default=1)


def _spans(fault: EverydayFault) -> list[float]:
    """How far severity 1 lies from no change, in the fault's own units."""
    match fault:
        case Exposure():
            return [abs(replace(fault, severity=1).stops)]
        case Compression():
            return [100 - fault.quality]
    return [getattr(fault, name) for name in fault.limits()]


def level_strength(transformation: str, level: float) -> str:
    family = transformation if ":" in transformation else transformation.split("_")[0]
    if family not in _A_LEVEL:
        return f"level {level:g}"
    step, form = _A_LEVEL[family]
    return f"{form.format(format(step * level, 'g'))} (level {level:g})"
