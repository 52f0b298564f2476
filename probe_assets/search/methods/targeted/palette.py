"""Which colours bite on this image. A model's weak colours are much the same for every object."""

from itertools import product

import numpy as np

CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))
"""Full strength in every channel moves a model most for its budget."""


class Palette:
    def __init__(self, objects: int, rng: np.random.Generator) -> None:
        # Corners that each object tries first: all of them, unless it can learn from others.
        self.openings = len(CORNERS) if objects <= 2 else len(CORNERS) // 2
        self._rng = rng
        self._tries = np.zeros(len(CORNERS))
        self._effects: list[list[float]] = [[] for _ in CORNERS]

    def suggest(self, already_tried: set[int]) -> int:
        """Any corner that no object has tried; after that, the most telling so far."""
        worth = [np.mean(effects) if effects else -1.0 for effects in self._effects]
        corner = max(
            (int(one) for one in self._rng.permutation(len(CORNERS)) if one not in already_tried),
            key=lambda one: (self._tries[one] == 0, worth[one]),
        )
        self._tries[corner] += 1
        return corner

    def record(self, corner: int, effect: float) -> None:
        self._effects[corner].append(effect)
