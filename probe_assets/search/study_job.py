"""One run of one of the paper's methods on one image, recorded as the paper's tables need it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.core.identity import seed_for
from probe_assets.core.verdicts import FAILURE_TYPES, Thresholds
from probe_assets.execution.unit import ImageUnderTest, Job, Row, Tables
from probe_assets.faults.stored import candidate_to_json
from probe_assets.search.driver import Search, Task, steps
from probe_assets.search.evaluator import Evaluation, Evaluator
from probe_assets.search.patch_space import PatchSpace
from probe_assets.search.stability_job import drift_fields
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
        from probe_assets.search.methods.nsga2 import Nsga2, fittest, objectives  # pymoo is slow.

        evaluator = Evaluator(tested, self.thresholds)
        space = PatchSpace.around(tested.sample, self.bounds)
        seed = seed_for(self.seed, tested.sample.sha256, self.method, self.run_number)
        method = Task(space, evaluator, seed, self.population).start(self.method)
        search = Search(method, self.cost())
        checkpoints = set(np.geomspace(1, self.generations, _CHECKPOINTS).round() * self.population)
        labels = {"method": self.method, "run": self.run_number}
        pool: list[Evaluation] = []
        convergence = []
        for batch in steps(evaluator, [search]):
            pool = method.population if isinstance(method, Nsga2) else pool + batch
            if (spent := self.cost() - search.remaining) in checkpoints or not search.remaining:
                scores = np.array([objectives(evaluation, space) for evaluation in pool])
                result = fittest(scores, self.population, seed)
                front = {"evaluations": spent, "objectives": scores[result].tolist()}
                convergence.append(labels | front)
        rows = [labels | _row(pool[row], scores[row], evaluator.clean) for row in result]
        return {"candidates": rows, "convergence": convergence}


def _row(evaluation: Evaluation, scores: Floats, clean: Evaluation) -> Row:
    return {
        "perturbation": candidate_to_json(evaluation.candidate),
        **dict(zip(OBJECTIVES, scores.tolist(), strict=True)),
        "fails": bool(evaluation.wrong.any()),
        "induced": bool(evaluation.induced.any()),
        **drift_fields((evaluation.closest - clean.closest).mean(axis=0)),
        **{str(verdict): evaluation.verdicts.count(verdict) for verdict in FAILURE_TYPES},
    }
