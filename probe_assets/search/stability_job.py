"""How far scores and boxes drift under one seeded sample of patches that every model shares."""

from dataclasses import dataclass

import numpy as np

from probe_assets.core.identity import rng_for
from probe_assets.core.verdicts import Thresholds
from probe_assets.execution.rows import object_fields
from probe_assets.execution.unit import ImageUnderTest, Job, Tables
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
        sample = space.uniform(rng_for(self.seed, tested.sample.sha256, "stability"), self.patches)
        clean = np.array(evaluator.clean.matches.best_of_same_class())
        tables: Tables = {"candidates": [], "objects": []}
        for number, evaluation in enumerate(
            evaluator.evaluate(sample, [*map(space.budget, sample)])
        ):
            confidence, iou = np.array(evaluation.matches.best_of_same_class()) - clean
            tables["candidates"].append(
                {
                    "candidate": number,
                    "budget": evaluation.size,
                    "fails": bool(evaluation.induced.any()),
                    "confidence_drift": abs(confidence.mean()),
                    "localization_drift": abs(iou.mean()),
                }
            )
            tables["objects"] += [
                object_fields(tested, row)
                | {
                    "candidate": number,
                    "fails": bool(evaluation.wrong[row]),
                    "confidence_drift": abs(confidence[row]),
                    "localization_drift": abs(iou[row]),
                }
                for row in np.flatnonzero(~evaluator.clean.wrong).tolist()
            ]
        return tables
