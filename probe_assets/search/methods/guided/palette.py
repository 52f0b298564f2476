"""Which colours move the model on this image. They are much the same for every object."""

import numpy as np

from probe_assets.core.arrays import Floats


class Palette:
    def __init__(self, corners: Floats, objects: int, rng: np.random.Generator) -> None:
        """`corners` are the allowed colours at full strength, which moves a model most."""
        self.corners, self._rng = corners, rng
        # Corners that each object tries first: all of them, unless it can learn from others.
        self.openings = len(corners) if objects <= 2 else -(-len(corners) // 2)
        self._tries = np.zeros(len(corners))
        self._effects, self._answers = np.zeros(len(corners)), np.zeros(len(corners))

    def suggest(self, already_tried: set[int]) -> int:
        """Any corner that no object has tried; after that, the most telling so far."""
        worth = np.where(self._answers, self._effects / self._answers.clip(min=1), -1)
        corner = max(
            (int(one) for one in self._rng.permutation(len(worth)) if one not in already_tried),
            key=lambda one: (self._tries[one] == 0, worth[one]),
        )
        self._tries[corner] += 1
        return corner

    def record(self, corner: int, effect: float) -> None:
        self._effects[corner] += effect
        self._answers[corner] += 1
