"""How far scores and boxes drift under one seeded sample of patches that every model shares."""

from dataclasses import dataclass

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.core.identity import rng_for
from probe_assets.core.verdicts import Thresholds
from probe_assets.execution.rows import object_fields
from probe_assets.execution.unit import ImageUnderTest, Job, Row, Tables
from probe_assets.search.evaluator import Evaluator
from probe_assets.search.patch_space import PatchSpace
from probe_assets.settings.measuring import PatchBounds


@dataclass(frozen=True)
class StabilityJob(Job):
    patches: int
    seed: int
    bounds: PatchBounds
    thresholds: Thresholds

    def cost(self) -> int:
        return self.patches

    def run(self, tested: ImageUnderTest) -> Tables:
        space = PatchSpace.around(tested.sample, self.bounds)
        evaluator = Evaluator(tested, self.thresholds)
        sample = space.draw(rng_for(self.seed, tested.sample.sha256, "stability"), self.patches)
        tables: Tables = {"candidates": [], "objects": []}
        for number, evaluation in enumerate(evaluator.evaluate(sample)):
            change, budget = (
                evaluation.closest - evaluator.clean.closest,
                space.size_of(sample[number]),
            )
            tables["candidates"].append(
                {"candidate": number, "budget": budget, "fails": bool(evaluation.induced.any())}
                | drift_fields(change.mean(axis=0))
            )
            tables["objects"] += [
                object_fields(tested, row)
                | {"candidate": number, "fails": bool(evaluation.wrong[row])}
                | drift_fields(change[row])
                for row in np.flatnonzero(evaluation.can_break).tolist()
            ]
        return tables


def drift_fields(change: Floats) -> Row:
    confidence, iou = np.abs(change).tolist()
    return {"confidence_drift": confidence, "localization_drift": iou}
