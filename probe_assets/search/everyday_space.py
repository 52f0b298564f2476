"""One everyday fault on one image: where it can go, and which objects each one strikes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from probe_assets.core.arrays import Floats, Truth
from probe_assets.faults.everyday import EverydayFault, SurfaceFault
from probe_assets.faults.protocol import Candidate
from probe_assets.faults.space import FaultSpace, at_severity
from probe_assets.search.archive import Claim
from probe_assets.search.evaluator import Evaluation
from probe_assets.search.sharing import Sharing

HOLD_SEVERITIES = (0.4, 1.0)
_ALONE = 1.25


@dataclass(frozen=True)
class EverydaySpace:
    fault: FaultSpace
    truth: Truth
    median_side: float
    """Of the dataset's objects, in this image's pixels."""

    @cached_property
    def sharing(self) -> Sharing:
        return Sharing(self.truth)

    def box_of(self, row: int) -> Floats:
        """What the lengths of a fault on this object follow."""
        typical = np.array([0, 0, self.median_side, self.median_side])
        return self.truth[row] if self.fault.is_local else typical

    def frames(self, rows: list[int]) -> list[list[int]]:
        """Whose faults to paint in each frame, so that all of the rows are struck."""
        return self.sharing.frames(rows) if self.fault.is_local else [rows[:1]]

    def hold_draws(self, rng: np.random.Generator, count: int) -> list[Candidate]:
        """`count` random faults for each object, one in each part of the range of severities."""
        edges, rows = np.linspace(*HOLD_SEVERITIES, count + 1), list(range(len(self.truth)))
        return [
            tuple(self.fault.draw(rng, rng.uniform(low, high), self.box_of(row)) for row in frame)
            for low, high in pairwise(edges)
            for frame in self.frames(rows)
        ]

    def fault_on(self, candidate: Candidate, row: int) -> EverydayFault | None:
        box = tuple(self.truth[row, :4].tolist())
        for fault in _everyday_in(candidate):
            if not isinstance(fault, SurfaceFault) or fault.box == box:
                return fault
        return None

    def claims_of(self, evaluation: Evaluation, row: int) -> list[Claim]:
        """An object's own fault must break it alone. Without its neighbours' it may need more."""
        if (fault := self.fault_on(evaluation.candidate, row)) is None:
            return []
        faults = {fault}
        if len(evaluation.candidate) > 1:
            faults.add(at_severity(fault, min(_ALONE * fault.severity, 1)))
        return [Claim(one.severity, (one,)) for one in faults]


def severity_of(candidate: Candidate) -> float:
    return max(fault.severity for fault in _everyday_in(candidate))


def _everyday_in(candidate: Candidate) -> list[EverydayFault]:
    return [fault for fault in candidate if isinstance(fault, EverydayFault)]
