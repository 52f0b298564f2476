"""Every everyday fault on one image: random draws for its hold rate, then a search."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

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
        holds, archives, draws = [], [], 0
        searches: dict[bool, list[Search]] = {True: [], False: []}
        for fault, allowance, (drawn, hold_rates) in zip(
            self.faults, self.evaluations, self._drawn(evaluator), strict=True
        ):
            draws += len(drawn)
            holds += hold_rates
            if not self.catalogues:
                continue
            space = EverydaySpace(fault, tested.image, tested.truth, self.median_side)
            archive = Archive(evaluator, space, scores_only=not any(self.evaluations))
            archives.append(archive)
            for evaluation in drawn:
                archive.observe(evaluation)
            if allowance and not evaluator.clean.wrong.all():
                seed = seed_for(self.seed, tested.sample.sha256, fault.name, "search")
                method = Task(space, evaluator, seed).start(self.method)
                method.tell(drawn)
                searches[fault.is_local].append(Search(method, allowance, archive))
        for alike in searches.values():  # A batch of surface faults needs only part of the frame.
            drive(evaluator, alike)
        spent = sum(search.spent for alike in searches.values() for search in alike)
        effort = {"evaluations": spent, "draws": draws}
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

    def _drawn(self, evaluator: Evaluator) -> Iterator[tuple[list[Evaluation], list[Row]]]:
        """On every label, even of a class that the model lacks: all models must meet the same."""
        tested, sample = evaluator.tested, evaluator.tested.sample
        draws = [
            EverydaySpace(fault, tested.image, sample.truth, self.median_side).hold_draws(
                rng_for(self.seed, sample.sha256, fault.name, "draws"), self.draws
            )
            for fault in self.faults
        ]
        in_turn = iter(evaluator.evaluate([frame for own in draws for frame, _ in own]))
        for fault, own in zip(self.faults, draws, strict=True):
            drawn = list(islice(in_turn, len(own)))
            counted = np.array([is_for for _, is_for in own])
            counted = counted[:, tested.classes.in_scope(sample.truth)]
            rates = np.mean([~one.wrong for one in drawn], axis=0, where=counted)
            holds = [
                object_fields(tested, row) | {"fault": fault.name, "hold_rate": rate}
                for row, rate in enumerate(rates.tolist())
            ]
            yield drawn, holds
