"""Everyday faults in a retrain. They are painted by their one definition, on 8-bit pixels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import torch

from probe_assets.catalogue.failure import faults_of
from probe_assets.core.arrays import Floats
from probe_assets.core.boxes import corners_from_centres
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.faults.everyday import EverydayFault
from probe_assets.faults.space import FaultSpace, at_severity, new_seed, nudged
from probe_assets.training.patchers import Patcher, View

_SHARE_OF_IMAGES = 0.5
_VARIATION = 0.15

Source = Callable[[np.random.Generator, Floats], EverydayFault]
"""Gives one kind of fault, for the object in a box."""


class EverydayPatcher:
    """One kind of fault on an image: on each of its objects, or once on the whole frame."""

    def __init__(self, sources: Sequence[Source], patcher: Patcher | None, seed: int) -> None:
        """With a `patcher`, half of the images get no such fault, and all get its patches."""
        self._sources, self._patcher = sources, patcher
        self._rng = np.random.default_rng([seed, 1])
        self.needs_gradient = bool(patcher and patcher.needs_gradient)

    def reseed(self, seed: int) -> None:
        self._rng = np.random.default_rng([seed, 1])
        if self._patcher:
            self._patcher.reseed(seed)

    def paint(self, image: torch.Tensor, view: View, gradient: torch.Tensor | None) -> torch.Tensor:
        if not self._patcher or self._rng.random() < _SHARE_OF_IMAGES:
            image = self._with_faults(image, corners_from_centres(view.boxes))
        return self._patcher.paint(image, view, gradient) if self._patcher else image

    def _with_faults(self, image: torch.Tensor, boxes: Floats) -> torch.Tensor:
        pixels = (image * 255).round().byte().flip(0).permute(1, 2, 0).contiguous().cpu().numpy()
        source = self._sources[int(self._rng.integers(len(self._sources)))]
        for box in self._rng.permutation(boxes):
            fault = source(self._rng, box)
            fault.paint(pixels)
            if not fault.is_local:
                break
        return torch.from_numpy(pixels).to(image).permute(2, 0, 1).flip(0) / 255


def found_sources(failures: pd.DataFrame) -> list[Source]:
    """A source for each failure, so that a fault is shown as often as it broke the parent."""
    found: dict[str, list[tuple[EverydayFault, Floats]]] = {}
    for row in failures[failures["severity"].notna()].to_dict("records"):
        (fault,) = faults_of(row)
        assert isinstance(fault, EverydayFault)
        found.setdefault(fault.name, []).append((fault, np.array([row[e] for e in BOX_COLUMNS])))
    return [partial(_moved_onto, like) for like in found.values() for _ in like]


def random_sources(faults: Sequence[FaultSpace]) -> list[Source]:
    """The control: drawn without looking at any model."""
    return [partial(_drawn, fault) for fault in faults]


def _moved_onto(
    found: Sequence[tuple[EverydayFault, Floats]], rng: np.random.Generator, box: Floats
) -> EverydayFault:
    """The mildest failure sits on the threshold; learning needs some beyond it too."""
    fault, own_box = found[int(rng.integers(len(found)))]
    varied = replace(nudged(fault.moved(own_box, box), rng, _VARIATION), seed=new_seed(rng))
    return at_severity(varied, rng.uniform(fault.severity, 1))


def _drawn(fault: FaultSpace, rng: np.random.Generator, box: Floats) -> EverydayFault:
    return fault.draw(rng, rng.random(), box)
