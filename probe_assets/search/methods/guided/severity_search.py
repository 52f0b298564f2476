"""An everyday fault: push each object until it breaks, then try milder variations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from probe_assets.faults.everyday import EverydayFault, SurfaceFault
from probe_assets.faults.protocol import Candidate
from probe_assets.faults.space import at_severity, nudged
from probe_assets.search.driver import Task
from probe_assets.search.evaluator import Evaluation
from probe_assets.search.everyday_space import EverydaySpace

_FRESH_WHILE_HOLDING, _FRESH_ONCE_BROKEN = 0.35, 0.15
"""The share of tries that ignore every lead."""
_BORROWED, _LENDERS = 0.2, 8
"""The share of tries that follow another object's lead: a model's weak colours suit many."""
_STEP = 0.2
_UNDERCUT = (0.6, 0.85)
_WIDE_BRACKET = 0.45
"""A failure is bisected first while its fault has held only below this share of its severity."""
_CLOSING_TRIES = 2
_ROOM_LEFT, _USUAL_TRIES = 0.1, 12
"""A camera fault's search ends with this much room, or with less if it is allowed more tries."""
_FAINTEST_PROGRESS = 0.1
_DISCOUNT = 1.08
"""Each use makes a lead look worse, so that a dead end is left."""
_BY_ESTIMATE = attrgetter("estimate")


@dataclass
class Lead:
    """A fault, and what is known of the severity at which it breaks the object."""

    fault: EverydayFault
    held_at: float = 0.0
    broke_at: float = math.inf
    estimate: float = math.inf


class MildestFaults:
    """Gives every object's search a place in each frame, or a turn at the frame that all share."""

    def __init__(self, task: Task, space: EverydaySpace) -> None:
        self._space, self._clean, rng = (
            space,
            task.evaluator.clean,
            np.random.default_rng(task.seed),
        )
        rows = np.flatnonzero(~self._clean.wrong).tolist()
        self._searches = {row: SeveritySearch(space, row, rng) for row in rows}
        self._allowed = 0

    def ask(self, remaining: int) -> list[Candidate]:
        searches, self._allowed = self._searches, self._allowed or remaining
        if self._space.fault.is_local:
            rows = self._space.sharing.frame(sorted(searches, key=lambda row: searches[row].turns))
        else:
            rows = [max(searches, key=lambda row: searches[row].room)]
            if searches[rows[0]].room < _ROOM_LEFT * min(_USUAL_TRIES / self._allowed, 1):
                return []
        leads = sorted((one.lead for one in searches.values() if one.lead), key=_BY_ESTIMATE)
        return [tuple(searches[row].propose(remaining, leads[:_LENDERS]) for row in rows)]

    def tell(self, evaluations: Sequence[Evaluation]) -> None:
        for evaluation in evaluations:
            progress = evaluation.progress_from(self._clean).max(axis=1).tolist()
            for row, fault in enumerate(self._space.faults_on(evaluation.candidate)):
                if fault and row in self._searches:
                    self._searches[row].observe(fault, bool(evaluation.broken[row]), progress[row])


class SeveritySearch:
    def __init__(self, space: EverydaySpace, row: int, rng: np.random.Generator) -> None:
        self._space, self._box, self._cap = space.fault, space.box_of(row), space.caps[row]
        self._has_choices, self._rng = bool(space.fault.fault_class.parameters()), rng
        self._leads: dict[EverydayFault, Lead] = {}
        self.turns = self._held_at_cap = 0

    @property
    def lead(self) -> Lead | None:
        """The most promising, whether it has broken the object or not."""
        return min(self._leads.values(), key=_BY_ESTIMATE, default=None)

    @property
    def room(self) -> float:
        """Roughly, how much milder a failure another turn may find."""
        if best := self._best():
            return max(best.broke_at - best.held_at, 0.2 * best.broke_at / (1 + self.turns))
        if not (tries := max(self.turns, self._held_at_cap)):
            return 1.0
        progress = self._cap / self.lead.estimate if self.lead else 1.0
        return float(0.8 * progress**2 / (1 + tries))

    def observe(self, fault: EverydayFault, broke: bool, progress: float) -> None:
        """Progress is the share of the object's margin to failure that the fault used up."""
        self._held_at_cap += fault.severity >= self._cap and not broke
        if fault.severity > self._cap:
            return
        # With nothing to choose, draws that differ in their seed alone narrow one bracket.
        key = replace(fault, severity=1.0, seed=fault.seed * self._has_choices)
        lead, severity = self._leads.setdefault(key, Lead(fault)), fault.severity
        if broke:
            if severity < lead.broke_at:
                lead.fault, lead.held_at = fault, lead.held_at * (lead.held_at < severity)
            lead.broke_at = min(lead.broke_at, severity)
            lead.estimate = min(lead.estimate, severity / min(max(progress, 1), 1.5))
        elif lead.held_at < severity < lead.broke_at:
            lead.held_at = severity
            lead.estimate = min(lead.broke_at, severity / min(max(progress, 0.01), 0.95))

    def propose(self, remaining: int, leads: Sequence[Lead]) -> EverydayFault:
        """`leads` are the best of the image's objects, the most promising first."""
        self.turns += 1
        if (best := self._best()) is None:
            # With nothing else to choose, try other severities: their effect need not be steady.
            is_exhausted = not self._has_choices and self.turns > 1
            severity = self._rng.uniform(0.7, 1) if is_exhausted else 1.0
            return at_severity(self._varied(leads, _FRESH_WHILE_HOLDING), severity * self._cap)
        is_wide = best.held_at < _WIDE_BRACKET * best.broke_at
        if is_wide or remaining <= _CLOSING_TRIES or not self._has_choices:
            lowest = max(best.held_at, 0.2 * best.broke_at)
            return at_severity(best.fault, (lowest + best.broke_at) / 2)
        severity = best.broke_at * self._rng.uniform(*_UNDERCUT)
        return at_severity(self._varied(leads, _FRESH_ONCE_BROKEN), severity)

    def _best(self) -> Lead | None:
        broke = (lead for lead in self._leads.values() if lead.broke_at <= 1)
        return min(broke, key=attrgetter("broke_at"), default=None)

    def _varied(self, leads: Sequence[Lead], fresh: float) -> EverydayFault:
        rng, own, choice = self._rng, self.lead, self._rng.random()
        if own is None or own.estimate > 1 / _FAINTEST_PROGRESS or choice < fresh:
            return self._space.draw(rng, 1.0, self._box)
        others = [lead for lead in leads if lead is not own]
        if others and choice < fresh + _BORROWED:
            fault = others[min(rng.geometric(0.5), len(others)) - 1].fault
            if isinstance(fault, SurfaceFault):
                fault = fault.moved(np.array(fault.box), self._box)
            return nudged(fault, rng, _STEP / 4)
        own.estimate *= _DISCOUNT
        return nudged(own.fault, rng, _STEP * rng.uniform(0.4, 1.6))
