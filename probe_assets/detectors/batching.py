"""Trust a model with a batch only once it has answered one as it answers single images."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from probe_assets.core.arrays import CLASS, CONFIDENCE, Detections, Image

ONE_AT_A_TIME = "It answers a batch and single images differently, so it is given one at a time."
_COMPARED_ROWS = 10
_SCORE_TOLERANCE, _BOX_TOLERANCE_PIXELS = 1e-4, 0.1


class CheckedBatches:
    """Wraps a function from a batch of images to each one's proposals, before any floor.

    A model that sees nothing in made-up images would pass any check at load. So each place in a
    batch is checked until an image there has given a proposal, on real images if need be.
    """

    def __init__(self, propose: Callable[[Any], list[Detections]]) -> None:
        self._propose = propose
        self._trusted_size = 1
        self.one_at_a_time = False

    def __call__(self, images: Any) -> list[Detections]:
        if self.one_at_a_time:
            return self._singly(images)
        if len(images) <= self._trusted_size:
            return self._propose(images)
        alone = self._singly(images[self._trusted_size :])
        try:
            together = self._propose(images)
            agree = len(together) == len(images) and all(
                map(_agree, together[self._trusted_size :], alone)
            )
        except Exception:
            agree = False
        if not agree:
            self.one_at_a_time = True
            return self._singly(images[: self._trusted_size]) + alone
        if alone[-1][:, CONFIDENCE].any():
            self._trusted_size = len(images)
        return together

    def check(self, images: Any) -> tuple[str, ...]:
        """At load. Returns the note that the user should get, if any."""
        self(images)
        return (ONE_AT_A_TIME,) if self.one_at_a_time else ()

    def _singly(self, images: Any) -> list[Detections]:
        return [self._propose(images[at : at + 1])[0] for at in range(len(images))]


def made_up_images(height: int, width: int) -> list[Image]:
    """A vivid image, then a dim one: statistics shared across a batch would show in the second."""
    coarse = np.random.default_rng(0).integers(0, 256, (2, 12, 12, 3), dtype=np.uint8)
    coarse[1] //= 2
    return [np.asarray(cv2.resize(one, (width, height)), np.uint8) for one in coarse]


def _agree(first: Detections, second: Detections) -> bool:
    return _are_among(first, second) and _are_among(second, first)


def _are_among(some: Detections, others: Detections) -> bool:
    """Whether each of the strongest has a twin. Near-ties may come in any order."""
    strongest = some[np.argsort(-some[:, CONFIDENCE], kind="stable")[:_COMPARED_ROWS]]
    gaps = np.abs(strongest[strongest[:, CONFIDENCE] > 0, None] - others)
    twins = gaps[..., :4].max(axis=2) <= _BOX_TOLERANCE_PIXELS
    twins &= (gaps[..., CONFIDENCE] <= _SCORE_TOLERANCE) & (gaps[..., CLASS] == 0)
    return bool(twins.any(axis=1).all())
