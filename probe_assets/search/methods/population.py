"""The paper's two methods. Each asks for `size` candidates at a time."""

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
from probe_assets.search.evaluator import Evaluation
from probe_assets.search.patch_space import PatchSpace

Config.warnings["not_compiled"] = False


class Nsga2:
    """NSGA-II with pymoo's default operators."""

    def __init__(self, space: PatchSpace, seed: int, size: int, patches: int) -> None:
        low, high = space.limits(patches)
        self._space, self._algorithm = space, NSGA2(pop_size=size)
        problem = Problem(n_var=len(low), n_obj=3, xl=low, xu=high)
        self._algorithm.setup(problem, termination=NoTermination(), seed=seed)

    @property
    def population(self) -> list[Evaluation]:
        return [individual.get("evaluation") for individual in self._algorithm.pop]

    def ask(self, remaining: int) -> list[Candidate]:
        self._offspring = self._algorithm.ask()[:remaining]
        return [self._space.candidate(numbers) for numbers in self._offspring.get("X")]

    def tell(self, evaluations: Sequence[Evaluation]) -> None:
        for individual, evaluation in zip(self._offspring, evaluations, strict=True):
            individual.set("F", np.array(evaluation.objectives))
            individual.set("evaluation", evaluation)
        self._algorithm.tell(infills=self._offspring)


class RandomPatches:
    """Uniform samples. The `fittest` of them all are the paper's result."""

    def __init__(self, space: PatchSpace, seed: int, size: int, patches: int) -> None:
        self._space, self._size, self._patches = space, size, patches
        self._rng = np.random.default_rng(seed)

    def ask(self, remaining: int) -> list[Candidate]:
        return self._space.uniform(self._rng, self._size, self._patches)

    def tell(self, evaluations: Sequence[Evaluation]) -> None:
        return


PAPER_METHODS: dict[str, type[Nsga2 | RandomPatches]] = {"nsga2": Nsga2, "random": RandomPatches}


def fittest(objectives: Floats, count: int, seed: int) -> list[int]:
    """The best rows by non-dominated rank, then by crowding distance."""
    population = Population.new(F=objectives, row=np.arange(len(objectives)))
    survivors = RankAndCrowding().do(
        Problem(n_obj=objectives.shape[1]),
        population,
        n_survive=count,
        random_state=np.random.default_rng(seed),
    )
    return [int(row) for row in survivors.get("row")]
