"""Which objects can have a fault each in one frame, without hiding one another."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.core.boxes import areas, overlapping_pairs

_MOST_OVERLAP = 0.3
"""As a share of the smaller box."""


class Sharing:
    def __init__(self, clashes: Iterable[Sequence[int]]) -> None:
        """Each clash is a pair of rows."""
        self._clashes: dict[int, set[int]] = defaultdict(set)
        for one, other in clashes:
            self._clashes[one].add(other)
            self._clashes[other].add(one)

    @classmethod
    def of_boxes(cls, boxes: Floats) -> "Sharing":
        rows, columns, iou = overlapping_pairs(boxes, boxes)
        one, other = areas(boxes)[rows], areas(boxes)[columns]
        clash = (one + other) * iou / (1 + iou) > _MOST_OVERLAP * np.minimum(one, other)
        return cls(zip(rows[clash].tolist(), columns[clash].tolist(), strict=True))

    def frame(self, rows: Iterable[int]) -> list[int]:
        """As many of the rows as fit together, the earlier ones first."""
        chosen: dict[int, None] = {}
        for row in rows:
            if chosen.keys().isdisjoint(self._clashes[row]):
                chosen[row] = None
        return list(chosen)

    def frames(self, rows: Iterable[int]) -> list[list[int]]:
        """Few frames that hold each of the rows once."""
        waiting, frames = list(rows), []
        while waiting:
            frames.append(self.frame(waiting))
            waiting = sorted(set(waiting) - set(frames[-1]))
        return frames
