"""Which patches a training image gets. A fixed set would soon be learnt by heart."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd
import torch

from probe_assets.core.arrays import Floats
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.faults.colours import nearest_allowed
from probe_assets.faults.patch import PATCH, PATCHES, deltas_of, patches_from_json, sigma_of
from probe_assets.settings.measuring import PatchBounds
from probe_assets.training.blobs import steepest_blobs, with_blobs

_MOVED_SHARE = 0.5
_MOST_GROWTH = 3.0
_AIMED_SIGMAS = (0.04, 1.0)
"""In object sizes."""
_NARROWEST_SIGMA = 0.6


@dataclass(frozen=True)
class View:
    """One image of a batch, as the network sees it."""

    sample: Sample
    boxes: Floats
    """`x y width height`, from the centre."""
    zoom: float
    """The network's pixels to one of the sample's."""


class Patcher(Protocol):
    needs_gradient: bool

    def paint(self, image: torch.Tensor, view: View, gradient: torch.Tensor | None) -> torch.Tensor:
        """The perturbed view of an RGB image of values from 0 to 1. No gradient, no aim."""

    def reseed(self, seed: int) -> None:
        """Each epoch draws afresh, so that a resumed training repeats an unbroken one."""


def painted(
    images: torch.Tensor,
    views: Sequence[View],
    patcher: Patcher,
    gradients: torch.Tensor | None = None,
) -> torch.Tensor:
    copies = images.detach().clone()
    for number, (image, view) in enumerate(zip(copies, views, strict=True)):
        if len(view.boxes):
            gradient = None if gradients is None else gradients[number]
            image.copy_(patcher.paint(image, view, gradient))
    return copies


class BlobPatcher(ABC):
    needs_gradient: bool

    def __init__(self, bounds: PatchBounds, seed: int) -> None:
        self._bounds, self._rng = bounds, np.random.default_rng(seed)

    @abstractmethod
    def __call__(self, view: View, gradient: torch.Tensor | None) -> Floats:
        """Rows as in `blobs`."""

    def reseed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def paint(self, image: torch.Tensor, view: View, gradient: torch.Tensor | None) -> torch.Tensor:
        blobs = self(view, gradient)
        blobs[:, 3:] = nearest_allowed(blobs[:, :2:-1], self._bounds.colours)[:, ::-1]
        return with_blobs(image, blobs)

    def _aimed(self, view: View, gradient: torch.Tensor | None) -> Floats:
        if gradient is None:
            return np.empty((0, 6))
        boxes, (narrowest, widest) = view.boxes, np.log(_AIMED_SIGMAS)
        sigmas = _sides(boxes) * np.exp(self._rng.uniform(narrowest, widest, len(boxes)))
        limit = self._bounds.epsilon / 255
        return steepest_blobs(gradient, boxes, sigmas.clip(*self._widths(view)), limit)

    def _at_random(self, view: View, boxes: Floats) -> Floats:
        rng, bounds, count = self._rng, self._bounds, len(boxes)
        places = boxes[:, :2] + rng.uniform(-0.5, 0.5, (count, 2)) * boxes[:, 2:]
        radii = rng.uniform(*bounds.radius_on(view.sample.height, view.sample.width), count)
        sigmas = radii * rng.uniform(*bounds.spread, count) * view.zoom
        colours = rng.uniform(-1, 1, (count, 3)) * bounds.epsilon / 255
        return np.column_stack([places, sigmas.clip(_NARROWEST_SIGMA), colours])

    def _some_boxes(self, view: View) -> Floats:
        return view.boxes[self._rng.random(len(view.boxes)) < _MOVED_SHARE]

    def _widths(self, view: View) -> tuple[float, float]:
        allowed = self._bounds.widest_sigma_on(view.sample.height, view.sample.width)
        return _NARROWEST_SIGMA, max(allowed * view.zoom, 1.0)


class FailurePatcher(BlobPatcher):
    """Every object gets a patch aimed at the weights as they are now; half, a found failure too."""

    needs_gradient = True

    def __init__(self, failures: pd.DataFrame, bounds: PatchBounds, seed: int) -> None:
        super().__init__(bounds, seed)
        self._found = _in_object_sizes(failures[failures["kind"].isin([PATCH, PATCHES])])

    def __call__(self, view: View, gradient: torch.Tensor | None) -> Floats:
        aimed = self._aimed(view, gradient)
        if not len(self._found):
            return aimed
        moved = self._moved_onto(self._some_boxes(view))
        widths, limit = self._widths(view), self._bounds.epsilon / 255
        moved[:, 2], moved[:, 3:] = moved[:, 2].clip(*widths), moved[:, 3:].clip(-limit, limit)
        return np.vstack([aimed, moved])

    def _moved_onto(self, boxes: Floats) -> Floats:
        """The smallest failure sits on the threshold; learning needs some beyond it too."""
        rng, count = self._rng, len(boxes)
        found = self._found[rng.integers(len(self._found), size=count)]
        places = boxes[:, :2] + (found[:, :2] + rng.normal(0, 0.15, (count, 2))) * boxes[:, 2:]
        sigmas = found[:, 2] * _sides(boxes) * _MOST_GROWTH ** rng.uniform(-0.1, 1, count)
        return np.column_stack([places, sigmas, found[:, 3:] * rng.uniform(0.8, 1.5, (count, 3))])


class RandomPatcher(BlobPatcher):
    """The control: as many patches on the same objects, drawn without looking at any model."""

    needs_gradient = False

    def __call__(self, view: View, gradient: torch.Tensor | None) -> Floats:
        return self._at_random(view, np.vstack([view.boxes, self._some_boxes(view)]))


class AimedPatcher(BlobPatcher):
    """The control with no catalogue: aimed patches, and a random one for each found failure."""

    needs_gradient = True

    def __call__(self, view: View, gradient: torch.Tensor | None) -> Floats:
        aimed = self._aimed(view, gradient)
        return np.vstack([aimed, self._at_random(view, self._some_boxes(view))])


def _in_object_sizes(failures: pd.DataFrame) -> Floats:
    """Blobs, measured from the centre of the object that each one broke."""
    rows = []
    for box, text in zip(failures[BOX_COLUMNS].to_numpy(), failures["perturbation"], strict=True):
        centre, size = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
        for patch in patches_from_json(text):
            place, sigma = ([patch.cx, patch.cy] - centre) / size, sigma_of(patch)
            rows.append([*place, sigma / np.sqrt(size.prod()), *deltas_of(patch)[::-1] / 255])
    return np.array(rows).reshape(-1, 6)


def _sides(boxes: Floats) -> Floats:
    return np.asarray(np.sqrt(boxes[:, 2:].prod(axis=1)))
