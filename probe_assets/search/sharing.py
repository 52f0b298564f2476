"""Which objects can have a fault each in one frame, without hiding one another."""

from collections.abc import Iterable

import numpy as np

from probe_assets.core.arrays import Floats, Mask
from probe_assets.core.boxes import areas, pairwise_shared_area

_MOST_OVERLAP = 0.3
"""As a share of the smaller box."""


class Sharing:
    def __init__(self, boxes: Floats) -> None:
        smaller = np.minimum.outer(areas(boxes), areas(boxes))
        self._clashes = pairwise_shared_area(boxes, boxes) > _MOST_OVERLAP * smaller

    def frame(self, rows: Iterable[int]) -> list[int]:
        return without_clashes(rows, self._clashes)

    def frames(self, rows: Iterable[int]) -> list[list[int]]:
        """Few frames that hold each of the rows once."""
        waiting, frames = list(rows), []
        while waiting:
            frames.append(self.frame(waiting))
            waiting = sorted(set(waiting) - set(frames[-1]))
        return frames


def without_clashes(rows: Iterable[int], clashes: Mask) -> list[int]:
    """As many of the rows as fit together, the earlier ones first."""
    chosen: list[int] = []
    for row in rows:
        if not clashes[row, chosen].any():
            chosen.append(row)
    return chosen
