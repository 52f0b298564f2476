"""Every everyday fault on one image: random draws for its hold rate, then a search."""

from dataclasses import dataclass

import numpy as np

from probe_assets.core.identity import rng_for, seed_for
from probe_assets.core.plugins import is_plugin
from probe_assets.core.verdicts import Thresholds
from probe_assets.execution.rows import object_fields
from probe_assets.execution.unit import ImageUnderTest, Job, Row, Tables
from probe_assets.faults.space import FaultSpace
from probe_assets.search.archive import Archive
from probe_assets.search.driver import Search, Task, drive
from probe_assets.search.evaluator import Evaluation, Evaluator
from probe_assets.search.everyday_space import EverydaySpace
from probe_assets.settings.measuring import MethodName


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
    objects: int = 0

    def cost(self) -> int:
        confirmations = self.catalogues * self.objects * sum(one.is_local for one in self.faults)
        return sum(self.evaluations) + self.draws * len(self.faults) + confirmations

    def is_repeatable(self) -> bool:
        return not any(is_plugin(fault.name) for fault in self.faults)

    def run(self, tested: ImageUnderTest) -> Tables:
        evaluator = Evaluator(tested, self.thresholds)
        holds, searches, archives, draws = [], [], [], 0
        for fault, allowance in zip(self.faults, self.evaluations, strict=True):
            drawn, hold_rates = self._drawn(evaluator, fault)
            draws += len(drawn)
            holds += hold_rates
            if not self.catalogues:
                continue
            space = EverydaySpace(fault, tested.image, tested.truth, self.median_side)
            archives.append(archive := Archive(evaluator, space, seeks_false=any(self.evaluations)))
            for evaluation in drawn:
                archive.observe(evaluation)
            if allowance and not evaluator.clean.wrong.all():
                seed = seed_for(self.seed, tested.sample.sha256, fault.name, "search")
                method = Task(space, evaluator, seed).start(self.method)
                method.tell(drawn)
                searches.append(Search(method, allowance, archive))
        effort = {"evaluations": sum(search.remaining for search in searches), "draws": draws}
        drive(evaluator, searches)
        found = [archive.confirm() for archive in archives]
        return {
            **{
                name: [row for one in found for row in one[name]]
                for name in ("failures", "spurious")
            },
            "objects": evaluator.clean_objects(),
            "holds": holds,
            "images": [effort | {"reference_passes": evaluator.reference_passes}],
        }

    def _drawn(self, evaluator: Evaluator, fault: FaultSpace) -> tuple[list[Evaluation], list[Row]]:
        """On every label, even of a class that the model lacks: all models must meet the same."""
        tested, sample = evaluator.tested, evaluator.tested.sample
        space = EverydaySpace(fault, tested.image, sample.truth, self.median_side)
        rng = rng_for(self.seed, sample.sha256, fault.name, "draws")
        candidates, is_for = zip(*space.hold_draws(rng, self.draws), strict=True)
        drawn = evaluator.evaluate(candidates)
        counted = np.array(is_for)[:, tested.classes.in_scope(sample.truth)]
        rates = np.mean([~one.wrong for one in drawn], axis=0, where=counted)
        return drawn, [
            object_fields(tested, row) | {"fault": fault.name, "hold_rate": rate}
            for row, rate in enumerate(rates.tolist())
        ]
