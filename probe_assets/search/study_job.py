"""One run of one of the paper's methods on one image, recorded as the paper's tables need it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from probe_assets.core.identity import seed_for
from probe_assets.core.verdicts import FAILURE_TYPES, Thresholds
from probe_assets.execution.unit import Job, Row, Subject, Tables
from probe_assets.faults.patch import candidate_to_json
from probe_assets.search.evaluator import Evaluation, Evaluator
from probe_assets.search.methods.population import fittest, nsga2, random_search
from probe_assets.search.space import Space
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

    def run(self, subject: Subject) -> Tables:
        space = Space.around(subject.sample, self.bounds)
        evaluator = Evaluator(subject, space, self.thresholds, self.cost())
        seed = seed_for(self.seed, subject.sample.sha256, self.method, self.run_number)
        checkpoints = set(np.geomspace(1, self.generations, _CHECKPOINTS).round() * self.population)
        method = nsga2 if self.method == "nsga2" else random_search
        pool: list[Evaluation] = []
        convergence = []
        for step in method(evaluator, seed, self.population, 1):
            pool = step if self.method == "nsga2" else pool + step
            if evaluator.spent in checkpoints or not evaluator.remaining:
                objectives = np.array([evaluation.objectives for evaluation in pool])
                result = [pool[row] for row in fittest(objectives, self.population, seed)]
                front = [evaluation.objectives for evaluation in result]
                convergence.append({"evaluations": evaluator.spent, "objectives": front})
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
            "induced": bool(evaluator.induced(evaluation).any()),
            "confidence_drift": abs(f1 - clean_f1),
            "localization_drift": abs(f2 - clean_f2),
            **{str(verdict): evaluation.verdicts.count(verdict) for verdict in FAILURE_TYPES},
        }
