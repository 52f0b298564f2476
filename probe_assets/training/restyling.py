"""Make labelled training images look as if the new camera had taken them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from probe_assets.core.arrays import CLASS, Floats, Image, Truth
from probe_assets.core.boxes import areas, clip_to_frame
from probe_assets.core.images import shrink_to
from probe_assets.drift.causes import SCALE, Cause
from probe_assets.drift.painting import with_causes
from probe_assets.drift.views import View

_MEASURED_SIDE = 128
_LEAST_VARIANCE = 4.0
"""In levels squared. A grey image has none across its channels."""
_IN_THE_COLOURS = ("exposure", "colour_cast", "haze")
"""Causes that are linear in the colours, and so are painted already."""
_LEAST_IN_FRAME = 0.1
"""Of a box's area, as in Ultralytics' own augmentation."""


class Colours(NamedTuple):
    mean: Floats
    covariance: Floats

    @classmethod
    def of(cls, image: Image) -> Self:
        pixels = shrink_to(image, _MEASURED_SIDE).reshape(-1, 3).astype(float)
        return cls(pixels.mean(axis=0), np.cov(pixels.T, bias=True) + _LEAST_VARIANCE * np.eye(3))


@dataclass(frozen=True)
class Restyler:
    colours: Sequence[Colours]
    """Of each new frame."""
    causes: Sequence[Cause] = ()
    long_side: int = 1
    """Of the frames that the causes' lengths refer to."""

    def __call__(self, image: Image, truth: Truth, rng: np.random.Generator) -> tuple[Image, Truth]:
        image = recoloured(image, self.colours[int(rng.integers(len(self.colours)))])
        for cause in self.causes:
            if cause.name == SCALE:
                image, truth = _zoomed(image, truth, cause.amount)
        others = [cause for cause in self.causes if cause.name not in _IN_THE_COLOURS]
        return with_causes(image, others, self.long_side, rng), truth


def recoloured(image: Image, wanted: Colours) -> Image:
    """By the linear map that moves its colours least (that of Monge and Kantorovich)."""
    own = Colours.of(image)
    root, inverse_root = _power(own.covariance, 0.5), _power(own.covariance, -0.5)
    matrix = inverse_root @ _power(root @ wanted.covariance @ root, 0.5) @ inverse_root
    affine = np.column_stack([matrix, wanted.mean - matrix @ own.mean])
    return np.asarray(cv2.transform(image, affine), np.uint8)


def _power(covariance: Floats, exponent: float) -> Floats:
    values, vectors = np.linalg.eigh(covariance)
    return np.asarray(vectors * values**exponent @ vectors.T)


def _zoomed(image: Image, truth: Truth, zoom: float) -> tuple[Image, Truth]:
    """About its centre, in a frame of the same size."""
    height, width = image.shape[:2]
    middle = np.array([width, height] * 2) / 2
    boxes = (truth[:, :4] - middle) * zoom + middle
    inside = np.column_stack([clip_to_frame(boxes, height, width), truth[:, CLASS]])
    return View(zoom).of(image), inside[areas(inside) > _LEAST_IN_FRAME * areas(boxes)]
