"""An everyday fault under a user's limits: all that a search or a random draw may choose from."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from probe_assets.core.arrays import Floats, Image
from probe_assets.core.boxes import sides
from probe_assets.faults.built_in import EVERYDAY
from probe_assets.faults.everyday import EverydayFault, SurfaceFault
from probe_assets.faults.users_own import load_fault_class

_DECIMALS = 3
_SEEDS = 2**31


@dataclass(frozen=True)
class FaultSpace:
    name: str
    limits: dict[str, float]
    folder: Path = field(repr=False)
    """Where a user's own fault is imported from."""

    @property
    def fault_class(self) -> type[EverydayFault]:
        return EVERYDAY.get(self.name) or load_fault_class(self.name, self.folder)

    @property
    def is_local(self) -> bool:
        return self.fault_class.is_local

    def draw(self, rng: np.random.Generator, severity: float, box: Floats) -> EverydayFault:
        """Uniform in every parameter. For a camera fault, `box` is that of a typical object."""
        place: dict[str, Any] = (
            {"box": tuple(box[:4].tolist())} if self.is_local else {"side": sides(box[None]).item()}
        )
        parameters = {
            name: round(rng.uniform(bounds.low, bounds.high), _DECIMALS)
            for name, bounds in self.fault_class.parameters().items()
        }
        numbers = place | self.limits | parameters
        fault = self.fault_class(name=self.name, severity=1.0, seed=new_seed(rng), **numbers)
        return at_severity(fault, severity)


def new_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(_SEEDS))


def at_severity(fault: EverydayFault, severity: float) -> EverydayFault:
    return replace(fault, severity=max(round(float(severity), _DECIMALS), 10.0**-_DECIMALS))


def capped(fault: EverydayFault, image: Image, boxes: Floats) -> EverydayFault:
    """With its severity taken as a share of what every object under it can bear.

    `boxes` are the image's labels. A surface fault lies on its own box alone.
    """
    under = np.array([fault.box]) if isinstance(fault, SurfaceFault) else boxes
    cap = min((fault.severity_cap(image, box) for box in under), default=1.0)
    return at_severity(fault, fault.severity * cap)


def nudged(fault: EverydayFault, rng: np.random.Generator, step: float) -> EverydayFault:
    """Each parameter moves by a normal amount; `step` is its sigma, as a share of the range."""
    changes: dict[str, Any] = {}
    for name, (low, high, wraps) in fault.parameters().items():
        value = getattr(fault, name) + rng.normal(0, step) * (high - low)
        inside = low + (value - low) % (high - low) if wraps else min(max(value, low), high)
        changes[name] = round(inside, _DECIMALS)
    return replace(fault, **changes)
