"""Faults at random, as a transform for any data loader."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from probe_assets.core.arrays import Floats, Image
from probe_assets.core.boxes import sides
from probe_assets.core.verdicts import as_rows
from probe_assets.faults.colours import nearest_allowed
from probe_assets.faults.patch import candidate_from_numbers
from probe_assets.faults.protocol import Candidate, render
from probe_assets.faults.registry import ChosenFaults, Limits, choose_faults
from probe_assets.faults.space import capped
from probe_assets.settings.measuring import PatchBounds

_TYPICAL_SIDE = 0.1
"""As a share of the frame. A camera fault follows this where there is no object."""


class FaultSampler:
    """Paints one kind of fault, drawn at random, on each object or on the frame. No box moves."""

    def __init__(
        self,
        faults: str | Sequence[str] = "everyday",
        *,
        limits: Limits | None = None,
        share: float = 0.5,
    ) -> None:
        """`faults` and `limits` are as for a search; `share` of the images get a fault."""
        if not 0 <= share <= 1:
            raise ValueError(f"share must be from 0 to 1, not {share}")
        names = faults.replace(",", " ").split() if isinstance(faults, str) else faults
        if not names:
            raise ValueError("name at least one fault")
        self._faults, self._share = choose_faults(names, limits or {}, Path.cwd()), share

    def __call__(
        self, image_bgr: Image, boxes_xyxy: ArrayLike, rng: np.random.Generator | None = None
    ) -> Image:
        """A new image. By default it draws on `random`, which PyTorch seeds in each worker."""
        is_array = isinstance(image_bgr, np.ndarray)
        if not is_array or image_bgr.dtype != np.uint8 or image_bgr.shape[2:] != (3,):
            raise ValueError("pass a uint8 array of height x width x 3, as cv2.imread returns")
        boxes = as_rows(boxes_xyxy, 4, "boxes_xyxy")
        if (boxes[:, 2:] < boxes[:, :2]).any() or 0 < boxes.max(initial=0) <= 1:
            raise ValueError("boxes_xyxy must be rows of x1 y1 x2 y2, in pixels")
        rng = rng or np.random.default_rng(random.getrandbits(64))
        if rng.random() >= self._share:
            return image_bgr.copy()
        candidate = draw_faults(self._faults, PatchBounds(), image_bgr, boxes, rng)
        return render(image_bgr, candidate)[0]


def draw_faults(
    faults: ChosenFaults,
    bounds: PatchBounds,
    image: Image,
    boxes: Floats,
    rng: np.random.Generator,
) -> Candidate:
    """Uniform in kind, in severity and in every parameter, up to what each object can bear."""
    boxes, frame_hw = boxes[sides(boxes) > 0, :4], image.shape[:2]
    kind = int(rng.integers(len(faults.names)))
    if kind == len(faults.everyday):
        count = len(boxes)
        numbers = [
            rng.uniform(boxes[:, :2], boxes[:, 2:]),
            rng.uniform(*bounds.radius_on(*frame_hw), count),
            rng.uniform(*bounds.spread, count),
            nearest_allowed(rng.uniform(-1, 1, (count, 3)) * bounds.epsilon, bounds.colours),
        ]
        return candidate_from_numbers(np.column_stack(numbers), bounds.cutoff)
    fault, places = faults.everyday[kind], boxes
    if not fault.is_local:
        side = np.median(sides(boxes)) if len(boxes) else _TYPICAL_SIDE * max(frame_hw)
        places = np.array([[0, 0, side, side]])
    return tuple(capped(fault.draw(rng, rng.random(), box), image, boxes) for box in places)
