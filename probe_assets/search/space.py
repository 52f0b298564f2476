"""What a search needs to know of a family of perturbations: the patch, a fault or a scenario."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from probe_assets.core.arrays import Floats, Mask
from probe_assets.faults.protocol import Candidate
from probe_assets.faults.scenarios.transformations import Scenario


class Space(ABC):
    """Every perturbation of one kind that may be painted on one image."""

    size_column: ClassVar[str]
    """What its size is called in a catalogue."""
    keeps_each_verdict: ClassVar[bool] = False
    """If not, an object keeps only its smallest failure, of whichever type."""
    most_faults: int = 1
    """In a catalogued candidate."""

    @abstractmethod
    def size_of(self, candidate: Candidate) -> float: ...

    def counts_against(self, candidate: Candidate) -> Mask | bool:
        """For each object, whether a failure under this candidate is the model's to answer for."""
        return True

    def causes(self, candidate: Candidate, boxes: Floats) -> list[Candidate]:
        """For each box, the one fault of the candidate that is likeliest to be to blame, if any."""
        return [candidate] * len(boxes)

    def stronger(self, cause: Candidate, factor: float) -> Candidate:
        """Of that many times the size, as far as the bounds allow."""
        return cause


class SearchSpace(Space):
    """One that is too large to try whole."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int) -> list[Candidate]:
        """Uniformly at random."""


class ScenarioSpace(Space):
    """The levels of one transformation."""

    size_column = "level"

    def size_of(self, candidate: Candidate) -> float:
        return sum(one.level for one in candidate if isinstance(one, Scenario))
