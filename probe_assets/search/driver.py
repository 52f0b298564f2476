"""Ask and tell. A method proposes candidates; only the driver spends evaluations on them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

from probe_assets.faults.protocol import Candidate
from probe_assets.search.evaluator import Evaluation, Evaluator, GradientRequest

Batch = Sequence[Candidate] | Sequence[GradientRequest]


class Method(Protocol):
    def ask(self, remaining: int) -> Batch:
        """The next batch. Any beyond the `remaining` evaluations are dropped."""

    def tell(self, evaluations: Sequence[Evaluation]) -> None: ...


class Observer(Protocol):
    def observe(self, evaluation: Evaluation) -> None: ...


@dataclass
class Search:
    """One method, the evaluations that it has left, and the archives that it feeds."""

    method: Method
    size_of: Callable[[Candidate], float]
    remaining: int
    observers: Sequence[Observer] = ()


def steps(
    evaluator: Evaluator, searches: Sequence[Search], *, is_rough: bool = False
) -> Iterator[list[Evaluation]]:
    """Run searches of one image side by side, so that they share batches, and yield each batch."""
    while active := [search for search in searches if search.remaining]:
        asked = [search.method.ask(search.remaining)[: search.remaining] for search in active]
        sizes = [
            search.size_of(one.candidate if isinstance(one, GradientRequest) else one)
            for search, wanted in zip(active, asked, strict=True)
            for one in wanted
        ]
        batch: list[Any] = [one for wanted in asked for one in wanted]
        if isinstance(batch[0], GradientRequest):
            evaluations = evaluator.differentiate(batch, sizes)
        else:
            evaluations = (evaluator.screen if is_rough else evaluator.evaluate)(batch, sizes)
        in_turn = iter(evaluations)
        for search, candidates in zip(active, asked, strict=True):
            own = list(islice(in_turn, len(candidates)))
            search.remaining -= len(own)
            search.method.tell(own)
            for observer in search.observers:
                for evaluation in own:
                    observer.observe(evaluation)
        yield evaluations


def drive(evaluator: Evaluator, searches: Sequence[Search], *, is_rough: bool = False) -> None:
    for _ in steps(evaluator, searches, is_rough=is_rough):
        pass
