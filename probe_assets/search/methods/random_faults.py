"""Everyday faults drawn at random: the baseline that a search has to beat."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from probe_assets.faults.protocol import Candidate
from probe_assets.search.evaluator import Evaluation
from probe_assets.search.everyday_space import EverydaySpace


class RandomFaults:
    """Uniform in severity and in every parameter, on as many objects as fit in each frame."""

    def __init__(self, space: EverydaySpace, clean: Evaluation, rng: np.random.Generator) -> None:
        self._space, self._rng = space, rng
        self._rows = np.flatnonzero(~clean.wrong).tolist()
        self._frames = cycle(space.frames(self._rows))

    def ask(self, remaining: int) -> list[Candidate]:
        space, rng, rows = self._space, self._rng, next(self._frames)
        if space.fault.is_local:
            rows = space.sharing.frame(rows + self._rows)
        return [tuple(space.fault.draw(rng, rng.random(), space.box_of(row)) for row in rows)]

    def tell(self, evaluations: Sequence[Evaluation]) -> None:
        return
