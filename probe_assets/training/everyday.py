"""Everyday faults in a retrain. They are painted by their one definition, on 8-bit pixels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from probe_assets.catalogue.failure import faults_of
from probe_assets.core.arrays import Floats, Image
from probe_assets.core.boxes import corners_from_centres
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.faults.drawing import rotated
from probe_assets.faults.everyday import EverydayFault, SurfaceFault
from probe_assets.faults.space import FaultSpace, at_severity, capped, new_seed, nudged
from probe_assets.training.patchers import Patcher, View

_SHARE_OF_OBJECTS, _SHARE_OF_FRAMES = 0.8, 0.6
_RANDOM_SHARE = 0.2
"""So that a fault which the search seldom found is still shown."""
_RESHAPED_SHARE, _MOST_GROWTH = 0.5, 0.5
_MILDEST = 0.4
_VARIATION = 0.15
_WEIGHT_AT_THE_LIMIT = 0.05


class FaultSource:
    """Draws among `faults`: mostly their `failures`, and the mildest of those most often."""

    def __init__(self, faults: Sequence[FaultSpace], failures: pd.DataFrame | None) -> None:
        self._faults = faults
        self._found: list[tuple[EverydayFault, Floats]] = []
        kinds = {fault.name for fault in faults}
        for row in [] if failures is None else failures.to_dict("records"):
            if row["kind"] in kinds:
                (fault,) = faults_of(row)
                assert isinstance(fault, EverydayFault)
                self._found.append((fault, np.array([row[edge] for edge in BOX_COLUMNS])))
        weights = np.array([1 + _WEIGHT_AT_THE_LIMIT - one.severity for one, _ in self._found])
        self._chances = weights / weights.sum()

    def __bool__(self) -> bool:
        return bool(self._faults)

    def draw(self, rng: np.random.Generator, box: Floats) -> EverydayFault:
        if not self._found or rng.random() < _RANDOM_SHARE:
            space = self._faults[int(rng.integers(len(self._faults)))]
            return space.draw(rng, rng.uniform(_MILDEST, 1), box)
        fault, own_box = self._found[rng.choice(len(self._found), p=self._chances)]
        varied = replace(nudged(fault.moved(own_box, box), rng, _VARIATION), seed=new_seed(rng))
        # A failure sits on the threshold; learning needs some beyond it too.
        return at_severity(varied, rng.uniform(max(fault.severity, _MILDEST), 1))


def paint_reshaped(fault: SurfaceFault, pixels: Image, rng: np.random.Generator) -> None:
    """Coarser, partly off its object, and cut by a sharp edge: real faults have no one shape."""
    box = np.array(fault.box)
    if fault.severity_cap(pixels, box) == 1:
        growth = rng.uniform(0, _MOST_GROWTH, 4) * [-1, -1, 1, 1] * np.tile(box[2:] - box[:2], 2)
        fault = fault.moved(box, box + growth)
    region = fault.region(*pixels.shape[:2])
    before = pixels[region.slices].copy()
    fault.paint(pixels)
    (x, y), (down, across) = fault.place, np.ogrid[region.slices]
    for degrees in rng.uniform(0, 360, rng.integers(4)):
        depth, _ = rotated((across - x).astype(np.float32), (down - y).astype(np.float32), degrees)
        is_cut = depth > rng.uniform(0.1, 0.6) * fault.side
        pixels[region.slices][is_cut] = before[is_cut]


class EverydayPatcher:
    """A surface fault of its own on most objects, a camera fault on most frames, then patches."""

    def __init__(
        self,
        faults: Sequence[FaultSpace],
        failures: pd.DataFrame | None,
        patcher: Patcher | None,
        seed: int,
    ) -> None:
        """With no `failures`, as in a control, every fault is drawn at random."""
        self._surface = FaultSource([one for one in faults if one.is_local], failures)
        self._camera = FaultSource([one for one in faults if not one.is_local], failures)
        self._patcher, self._rng = patcher, np.random.default_rng([seed, 1])
        self.needs_gradient = bool(patcher and patcher.needs_gradient)

    def reseed(self, seed: int) -> None:
        self._rng = np.random.default_rng([seed, 1])
        if self._patcher:
            self._patcher.reseed(seed)

    def paint(self, image: torch.Tensor, view: View, gradient: torch.Tensor | None) -> torch.Tensor:
        pixels = (image * 255).round().byte().flip(0).permute(1, 2, 0).contiguous().cpu().numpy()
        boxes = corners_from_centres(view.boxes)
        # A sliver at the edge is no small object, and must not cap the whole frame's blur.
        is_whole = ((boxes > 0.5) & (boxes < np.tile(pixels.shape[1::-1], 2) - 0.5)).all(axis=1)
        whole = boxes[is_whole] if is_whole.any() else boxes
        for fault in [capped(fault, pixels, whole) for fault in self._drawn(boxes, whole)]:
            if isinstance(fault, SurfaceFault) and self._rng.random() < _RESHAPED_SHARE:
                paint_reshaped(fault, pixels, self._rng)
            else:
                fault.paint(pixels)
        image = torch.from_numpy(pixels).to(image).permute(2, 0, 1).flip(0) / 255
        return self._patcher.paint(image, view, gradient) if self._patcher else image

    def _drawn(self, boxes: Floats, whole: Floats) -> list[EverydayFault]:
        rng, faults = self._rng, []
        if self._surface:
            chosen = boxes[rng.random(len(boxes)) < _SHARE_OF_OBJECTS]
            faults += [self._surface.draw(rng, box) for box in chosen]
        if self._camera and rng.random() < _SHARE_OF_FRAMES:
            faults.append(self._camera.draw(rng, rng.choice(whole)))
        return faults
