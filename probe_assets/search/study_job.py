"""One run of one of the paper's methods on one image, recorded as the paper's tables need it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from probe_assets.core.identity import seed_for
from probe_assets.core.verdicts import FAILURE_TYPES, Thresholds
from probe_assets.execution.unit import ImageUnderTest, Job, Row, Tables
from probe_assets.faults.stored import candidate_to_json
from probe_assets.search.driver import Search, steps
from probe_assets.search.evaluator import Evaluation, Evaluator
from probe_assets.search.patch_space import PatchSpace
from probe_assets.settings.measuring import PatchBounds

StudyMethod = Literal["nsga2", "random"]
OBJECTIVES = ["f1", "f2", "f3"]
_CHECKPOINTS = 8


@dataclass(frozen=True)
class StudyJob(Job):
    method: StudyMethod
    run_number: int
    generations: int
    population: int
    seed: int
    bounds: PatchBounds
    thresholds: Thresholds

    def cost(self) -> int:
        return self.generations * self.population

    def run(self, tested: ImageUnderTest) -> Tables:
        from probe_assets.search.methods.population import PAPER_METHODS, Nsga2, fittest

        evaluator = Evaluator(tested, self.thresholds)
        space = PatchSpace.around(tested.sample, self.bounds)
        seed = seed_for(self.seed, tested.sample.sha256, self.method, self.run_number)
        method = PAPER_METHODS[self.method](space, seed, self.population, 1)
        search = Search(method, space.budget, self.cost())
        checkpoints = set(np.geomspace(1, self.generations, _CHECKPOINTS).round() * self.population)
        pool: list[Evaluation] = []
        convergence = []
        for batch in steps(evaluator, [search]):
            pool = method.population if isinstance(method, Nsga2) else pool + batch
            if (spent := self.cost() - search.remaining) in checkpoints or not search.remaining:
                objectives = np.array([evaluation.objectives for evaluation in pool])
                result = [pool[row] for row in fittest(objectives, self.population, seed)]
                front = [evaluation.objectives for evaluation in result]
                convergence.append({"evaluations": spent, "objectives": front})
        labels = {"method": self.method, "run": self.run_number}
        return {
            "candidates": [labels | row for row in _rows(result, evaluator)],
            "convergence": [labels | row for row in convergence],
        }


def _rows(result: list[Evaluation], evaluator: Evaluator) -> Iterator[Row]:
    clean_f1, clean_f2, _ = evaluator.clean.objectives
    for evaluation in result:
        f1, f2, _ = evaluation.objectives
        yield {
            "perturbation": candidate_to_json(evaluation.candidate),
            **dict(zip(OBJECTIVES, evaluation.objectives, strict=True)),
            "fails": bool(evaluation.wrong.any()),
            "induced": bool(evaluation.induced.any()),
            "confidence_drift": abs(f1 - clean_f1),
            "localization_drift": abs(f2 - clean_f2),
            **{str(verdict): evaluation.verdicts.count(verdict) for verdict in FAILURE_TYPES},
        }
