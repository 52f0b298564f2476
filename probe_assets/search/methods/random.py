"""Uniform samples: the baseline that a search has to beat."""

from collections.abc import Sequence

import numpy as np

from probe_assets.faults.protocol import Candidate
from probe_assets.search.driver import Task
from probe_assets.search.evaluator import Evaluation


class Random:
    def __init__(self, task: Task) -> None:
        self._task, self._rng = task, np.random.default_rng(task.seed)

    def ask(self, remaining: int) -> list[Candidate]:
        return self._task.space.draw(self._rng, min(self._task.population, remaining))

    def tell(self, evaluations: Sequence[Evaluation]) -> None:
        return


start = Random
