"""One everyday fault on one image: where it can go, and which objects it counts against."""

from itertools import cycle, islice, pairwise

import numpy as np

from probe_assets.core.arrays import Floats, Image, Mask, Truth
from probe_assets.faults.everyday import EverydayFault, SurfaceFault
from probe_assets.faults.protocol import Candidate
from probe_assets.faults.space import FaultSpace, at_severity
from probe_assets.search.sharing import Sharing
from probe_assets.search.space import SearchSpace

_MILDEST_DRAW = 0.4


class EverydaySpace(SearchSpace):
    size_column = "severity"

    def __init__(self, fault: FaultSpace, image: Image, truth: Truth, median_side: float) -> None:
        """`median_side` is of the dataset's objects, in this image's pixels."""
        self.fault, self.sharing, self._image, self._truth = (
            fault,
            Sharing.of_boxes(truth),
            image,
            truth,
        )
        self._typical = np.array([0, 0, median_side, median_side])
        self._rows = list(range(len(truth)))
        rng = np.random.default_rng(0)  # A cap depends on no parameter.
        faults = [fault.draw(rng, 1.0, self.box_of(row)) for row in self._rows]
        self.caps = np.array([*map(self._cap, faults, truth)])

    def box_of(self, row: int) -> Floats:
        """What the lengths of a fault on this object follow."""
        return self._truth[row] if self.fault.is_local else self._typical

    def size_of(self, candidate: Candidate) -> float:
        return max((fault.severity for fault in _everyday_in(candidate)), default=0.0)

    def draw(self, rng: np.random.Generator, count: int) -> list[Candidate]:
        """On as many objects as fit in each frame."""
        if not self.fault.is_local:
            return [(self.fault.draw(rng, rng.random(), self._typical),) for _ in range(count)]
        turns = islice(cycle(self.sharing.frames(self._rows)), count)
        return [self._on(self.sharing.frame(rows + self._rows), rng, 0, 1) for rows in turns]

    def hold_draws(self, rng: np.random.Generator, count: int) -> list[tuple[Candidate, Mask]]:
        """Frames, and the objects that each is for. Every object gets `count` of them."""
        draws = []
        for low, high in pairwise(np.linspace(_MILDEST_DRAW, 1, count + 1)):
            if self.fault.is_local:
                frames = [
                    self._on(rows, rng, low, high) for rows in self.sharing.frames(self._rows)
                ]
                draws += [(frame, self.counts_against(frame)) for frame in frames]
                continue
            # A small object meets the same draw, made milder until it is within that object's cap.
            fault = self.fault.draw(rng, rng.uniform(low, high), self._typical)
            steps = np.ceil(np.log(self.caps / fault.severity) / np.log(_MILDEST_DRAW)).clip(min=0)
            for step in np.unique(steps):
                milder = at_severity(fault, fault.severity * _MILDEST_DRAW**step)
                draws.append(((milder,), steps == step))
        return draws

    def faults_on(self, candidate: Candidate) -> list[EverydayFault | None]:
        """Each object's own, whatever its severity."""
        by_box = {getattr(fault, "box", None): fault for fault in _everyday_in(candidate)}
        boxes = self._truth[:, :4].tolist()
        return [by_box.get(tuple(box) if self.fault.is_local else None) for box in boxes]

    def counts_against(self, candidate: Candidate) -> Mask:
        severities = [fault.severity if fault else np.inf for fault in self.faults_on(candidate)]
        return np.asarray(severities <= self.caps)

    def causes(self, candidate: Candidate, boxes: Floats) -> list[Candidate]:
        faults = _everyday_in(candidate)
        if own := [fault.box for fault in faults if isinstance(fault, SurfaceFault)]:
            return [(faults[np.abs(own - box[:4]).sum(axis=1).argmin()],) for box in boxes]
        (fault,) = faults
        return [candidate if fault.severity <= self._cap(fault, box) else () for box in boxes]

    def stronger(self, cause: Candidate, factor: float) -> Candidate:
        (fault,) = _everyday_in(cause)
        cap = self.caps[self.counts_against(cause)].max(initial=fault.severity)
        return (at_severity(fault, min(factor * fault.severity, cap)),)

    def _cap(self, fault: EverydayFault, box: Floats) -> float:
        """Rounded as a severity is, so that one at the cap is within it."""
        return at_severity(fault, fault.severity_cap(self._image, box)).severity

    def _on(self, rows: list[int], rng: np.random.Generator, low: float, high: float) -> Candidate:
        return tuple(
            self.fault.draw(rng, rng.uniform(low, high) * self.caps[row], self._truth[row])
            for row in rows
        )


def _everyday_in(candidate: Candidate) -> list[EverydayFault]:
    return [fault for fault in candidate if isinstance(fault, EverydayFault)]
