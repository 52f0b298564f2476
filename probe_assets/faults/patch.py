"""PROBE's perturbation: a Gaussian blob of colour, and the budget that measures it."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from probe_assets.core.arrays import Floats, Image
from probe_assets.core.boxes import Window
from probe_assets.faults.protocol import Candidate, Fault

PATCH, PATCHES = "patch", "patches"
PARAMETERS = ("cx", "cy", "radius", "spread", "delta_b", "delta_g", "delta_r")
_COUNTED_MASK = 0.01
_HALF_A_LEVEL = 0.5


@dataclass(frozen=True, kw_only=True)
class Patch(Fault):
    """A colour shift that fades from its centre, in the pixels of the upright image.

    The mask is exp(-d² / 2σ²), with σ = max(1, spread × radius), out to cutoff × radius.
    """

    cx: float
    cy: float
    radius: float
    spread: float
    delta_b: float
    delta_g: float
    delta_r: float
    cutoff: float = 2.0

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, vars(self).values())):
            raise ValueError(f"a patch needs finite numbers, not {self}")
        if min(self.radius, self.spread, self.cutoff) <= 0:
            raise ValueError(f"radius, spread and cutoff must be above zero in {self}")

    def apply(self, image_bgr: Image) -> Image:
        """Return a copy of the image with the patch painted on."""
        if image_bgr.dtype != np.uint8 or image_bgr.ndim != 3 or image_bgr.shape[2] != 3:
            raise ValueError(
                "pass a uint8 array of height x width x 3, as cv2.imread returns, "
                f"not {image_bgr.dtype} of shape {image_bgr.shape}"
            )
        return self.render(image_bgr)[0]

    def budget(self, height: int, width: int, *, epsilon: float = 48.0) -> float:
        """The share of pixels touched, times the 95th percentile of the shift, over epsilon."""
        mask = _mask(self, _window_above(self, _COUNTED_MASK, height, width))
        touched = mask[mask > _COUNTED_MASK]
        if touched.size == 0:
            return 0.0
        magnitude = _pooled_95th_percentile(touched, np.abs(deltas_of(self)))
        return touched.size / (height * width) * magnitude / epsilon

    @property
    def kind(self) -> str:
        return PATCH

    def stored(self) -> dict[str, Any]:
        return asdict(self)

    def region(self, height: int, width: int) -> Window:
        """Outside this the shift rounds to nothing."""
        strongest = float(np.abs(deltas_of(self)).max())
        if strongest < _HALF_A_LEVEL:
            return Window(0, 0, 0, 0)
        return _window_above(self, _HALF_A_LEVEL / strongest, height, width)

    def paint(self, image: Image) -> None:
        region = self.region(*image.shape[:2])
        if region.is_empty:
            return
        mask, pixels = _mask(self, region), image[region.slices]
        for channel, delta in enumerate(deltas_of(self)):
            shifted = np.rint(mask * delta + pixels[..., channel])
            pixels[..., channel] = np.clip(shifted, 0, 255, out=shifted)

    def moved(self, source: Floats, target: Floats) -> Self:
        zoom = (target[2:4] - target[:2]) / (source[2:4] - source[:2])
        cx, cy = (target[:2] + ([self.cx, self.cy] - source[:2]) * zoom).tolist()
        return replace(self, cx=cx, cy=cy, radius=self.radius * math.sqrt(zoom.prod()))

    def describe(self, object_name: str) -> str:
        strongest = np.abs(deltas_of(self)).max()
        return f"a patch of {strongest:.0f} levels, {4 * sigma_of(self):.0f} px wide"


def sigma_of(patch: Patch) -> float:
    return max(1.0, patch.spread * patch.radius)


def deltas_of(patch: Patch) -> Floats:
    return np.array([patch.delta_b, patch.delta_g, patch.delta_r], dtype=np.float64)


def candidate_from_numbers(numbers: Sequence[float] | Floats, cutoff: float) -> tuple[Patch, ...]:
    rows = np.asarray(numbers, dtype=np.float64).reshape(-1, len(PARAMETERS)).tolist()
    return tuple(Patch(**dict(zip(PARAMETERS, row, strict=True)), cutoff=cutoff) for row in rows)


def patches_in(candidate: Candidate) -> list[Patch]:
    return [fault for fault in candidate if isinstance(fault, Patch)]


def patches_from_json(text: str) -> tuple[Patch, ...]:
    stored = json.loads(text)
    return tuple(Patch(**numbers) for numbers in stored.get("patches", [stored]))


def _window_above(patch: Patch, level: float, height: int, width: int) -> Window:
    reach = min(patch.cutoff * patch.radius, sigma_of(patch) * math.sqrt(-2 * math.log(level)))
    top, left = math.floor(patch.cy - reach), math.floor(patch.cx - reach)
    bottom, right = math.ceil(patch.cy + reach) + 1, math.ceil(patch.cx + reach) + 1
    return Window(top, left, bottom, right).intersection(Window(0, 0, height, width))


def _mask(patch: Patch, window: Window) -> Floats:
    dy2 = (np.arange(window.top, window.bottom)[:, None] - patch.cy) ** 2
    dx2 = (np.arange(window.left, window.right) - patch.cx) ** 2
    falloff = -0.5 / sigma_of(patch) ** 2
    mask: Floats = np.exp(falloff * dy2) * np.exp(falloff * dx2)
    mask[dx2 > (patch.cutoff * patch.radius) ** 2 - dy2] = 0
    return mask


def _pooled_95th_percentile(mask: Floats, deltas: Floats) -> float:
    """np.percentile(outer(mask, deltas), 95), from the few mask values that can rank that high."""
    rank = 0.95 * (mask.size * deltas.size - 1)
    from_top = mask.size * deltas.size - math.floor(rank)
    if from_top < mask.size:
        mask = np.partition(mask, -from_top)[-from_top:]
    highest = np.partition(np.outer(deltas, mask).ravel(), -from_top)[-from_top:]
    below, above = highest[0], highest[1:].min()
    return float(below + (above - below) * (rank - math.floor(rank)))
