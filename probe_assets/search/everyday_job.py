"""Every everyday fault on one image: random draws for its hold rate, then a search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from probe_assets.core.identity import rng_for
from probe_assets.core.plugins import is_plugin
from probe_assets.core.verdicts import Thresholds
from probe_assets.execution.rows import object_fields
from probe_assets.execution.unit import ImageUnderTest, Job, Row, Tables
from probe_assets.faults.space import FaultSpace
from probe_assets.search.archive import Archive
from probe_assets.search.clean_job import clean_objects
from probe_assets.search.driver import Method, Search, drive
from probe_assets.search.evaluator import Evaluation, Evaluator
from probe_assets.search.everyday_space import EverydaySpace, severity_of
from probe_assets.search.methods.mildest import Mildest
from probe_assets.search.methods.random_faults import RandomFaults
from probe_assets.settings.measuring import MethodName

_RESERVES, _SPACING = 64, 1.15
"""Many, and far apart, because a claim from a shared frame often does not hold alone."""


@dataclass(frozen=True)
class EverydayJob(Job):
    faults: tuple[FaultSpace, ...]
    evaluations: tuple[int, ...]
    """For each fault."""
    draws: int
    median_side: float
    method: MethodName
    seed: int
    thresholds: Thresholds
    catalogues: bool = True
    """False for the hold rates alone, since confirming failures is most of the work."""
    revision: int = 1

    def cost(self) -> int:
        return sum(self.evaluations) + self.draws * len(self.faults)

    def is_repeatable(self) -> bool:
        return not any(is_plugin(fault.name) for fault in self.faults)

    def run(self, tested: ImageUnderTest) -> Tables:
        evaluator = Evaluator(tested, self.thresholds)
        tables: Tables = {"objects": clean_objects(evaluator), "holds": []}
        searches, archives, draws = [], [], 0
        for fault, allowance in zip(self.faults, self.evaluations, strict=True):
            space = EverydaySpace(fault, tested.truth, self.median_side)
            drawn = self._drawn(evaluator, space)
            draws += len(drawn)
            tables["holds"] += _hold_rates(tested, space, drawn)
            if not self.catalogues:
                continue
            archive = Archive(evaluator, space.claims_of, reserves=_RESERVES, spacing=_SPACING)
            archives.append(archive)
            for evaluation in drawn:
                archive.observe(evaluation)
            if allowance and not evaluator.clean.wrong.all():
                method = self._method(evaluator, space)
                method.tell(drawn)
                searches.append(Search(method, severity_of, allowance, [archive]))
        spent = sum(search.remaining for search in searches)
        drive(evaluator, searches, is_rough=self.method == "guided")
        tables["failures"] = [row for archive in archives for row in archive.failures("severity")]
        passes = len(evaluator.confirmed)
        tables["images"] = [{"evaluations": spent, "draws": draws, "reference_passes": passes}]
        return tables

    def _drawn(self, evaluator: Evaluator, space: EverydaySpace) -> list[Evaluation]:
        """On every label, even of a class that the model lacks: all models must meet the same."""
        sample = evaluator.tested.sample
        rng = rng_for(self.seed, sample.sha256, space.fault.name, "draws")
        candidates = replace(space, truth=sample.truth).hold_draws(rng, self.draws)
        return evaluator.evaluate(candidates, [*map(severity_of, candidates)])

    def _method(self, evaluator: Evaluator, space: EverydaySpace) -> Method:
        rng = rng_for(self.seed, evaluator.tested.sample.sha256, space.fault.name, "search")
        method = RandomFaults if self.method == "random" else Mildest
        return method(space, evaluator.clean, rng)


def _hold_rates(
    tested: ImageUnderTest, space: EverydaySpace, drawn: Sequence[Evaluation]
) -> list[Row]:
    return [
        {
            **object_fields(tested, row),
            "fault": space.fault.name,
            "hold_rate": np.mean(
                [not e.wrong[row] for e in drawn if space.fault_on(e.candidate, row)]
            ),
        }
        for row in range(len(tested.truth))
    ]
