"""The paper's two methods. Each yields its current result, of `size` candidates, as it goes."""

from collections.abc import Iterator

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.config import Config
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination
from pymoo.operators.survival.rank_and_crowding import RankAndCrowding

from probe_assets.core.arrays import Floats
from probe_assets.search.evaluator import Evaluation, Evaluator

Config.warnings["not_compiled"] = False


def nsga2(evaluator: Evaluator, seed: int, size: int, patches: int) -> Iterator[list[Evaluation]]:
    """NSGA-II with pymoo's default operators; it yields each generation's population."""
    low, high = evaluator.space.limits(patches)
    algorithm = NSGA2(pop_size=size)
    problem = Problem(n_var=len(low), n_obj=3, xl=low, xu=high)
    algorithm.setup(problem, termination=NoTermination(), seed=seed)
    while evaluator.remaining:
        offspring = algorithm.ask()[: evaluator.remaining]
        evaluations = evaluator.evaluate([evaluator.space.candidate(x) for x in offspring.get("X")])
        for individual, evaluation in zip(offspring, evaluations, strict=True):
            individual.set("F", np.array(evaluation.objectives))
            individual.set("evaluation", evaluation)
        algorithm.tell(infills=offspring)
        yield [individual.get("evaluation") for individual in algorithm.pop]


def random_search(
    evaluator: Evaluator, seed: int, size: int, patches: int
) -> Iterator[list[Evaluation]]:
    """Uniform samples; it yields each batch. `fittest` of them all is the paper's result."""
    rng = np.random.default_rng(seed)
    while evaluator.remaining:
        yield evaluator.evaluate(evaluator.space.uniform(rng, size, patches))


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
