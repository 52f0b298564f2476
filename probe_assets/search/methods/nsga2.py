"""PROBE, the paper's search: NSGA-II with pymoo's default operators."""

from collections.abc import Sequence

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.config import Config
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination
from pymoo.operators.survival.rank_and_crowding import RankAndCrowding

from probe_assets.core.arrays import Floats
from probe_assets.faults.protocol import Candidate
from probe_assets.search.driver import Method, Task
from probe_assets.search.evaluator import Evaluation
from probe_assets.search.methods import guided
from probe_assets.search.patch_space import PatchSpace

Config.warnings["not_compiled"] = False


class Nsga2:
    def __init__(self, task: Task, space: PatchSpace) -> None:
        low, high = np.tile([space.low, space.high], space.most_faults)
        self._space, self._algorithm = space, NSGA2(pop_size=task.population)
        problem = Problem(n_var=len(low), n_obj=3, xl=low, xu=high)
        self._algorithm.setup(problem, termination=NoTermination(), seed=task.seed)

    @property
    def population(self) -> list[Evaluation]:
        return [individual.get("evaluation") for individual in self._algorithm.pop]

    def ask(self, remaining: int) -> list[Candidate]:
        self._offspring = self._algorithm.ask()[:remaining]
        return [self._space.candidate(numbers) for numbers in self._offspring.get("X")]

    def tell(self, evaluations: Sequence[Evaluation]) -> None:
        for individual, evaluation in zip(self._offspring, evaluations, strict=True):
            individual.set("F", np.array(objectives(evaluation, self._space)))
            individual.set("evaluation", evaluation)
        self._algorithm.tell(infills=self._offspring)


def start(task: Task) -> Method:
    """The paper defines it for patches alone."""
    return Nsga2(task, task.space) if isinstance(task.space, PatchSpace) else guided.start(task)


def objectives(evaluation: Evaluation, space: PatchSpace) -> list[float]:
    """The paper's f1, f2 and f3."""
    return [*evaluation.closest.mean(axis=0).tolist(), space.size_of(evaluation.candidate)]


def fittest(scores: Floats, count: int, seed: int) -> list[int]:
    """The best rows by non-dominated rank, then by crowding distance."""
    population = Population.new(F=scores, row=np.arange(len(scores)))
    survivors = RankAndCrowding().do(
        Problem(n_obj=scores.shape[1]),
        population,
        n_survive=count,
        random_state=np.random.default_rng(seed),
    )
    return [int(row) for row in survivors.get("row")]
