"""Ask and tell. A method proposes candidates; only the driver spends evaluations on them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

from probe_assets.faults.protocol import Candidate
from probe_assets.search.evaluator import Evaluation, Evaluator


class Method(Protocol):
    def ask(self, remaining: int) -> Sequence[Candidate]:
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


def steps(evaluator: Evaluator, searches: Sequence[Search]) -> Iterator[list[Evaluation]]:
    """Run searches of one image side by side, so that they share batches, and yield each batch."""
    while active := [search for search in searches if search.remaining]:
        asked = [search.method.ask(search.remaining)[: search.remaining] for search in active]
        batch = [
            (candidate, search.size_of(candidate))
            for search, candidates in zip(active, asked, strict=True)
            for candidate in candidates
        ]
        evaluations = evaluator.evaluate(*zip(*batch, strict=True))
        in_turn = iter(evaluations)
        for search, candidates in zip(active, asked, strict=True):
            own = list(islice(in_turn, len(candidates)))
            search.remaining -= len(own)
            search.method.tell(own)
            for observer in search.observers:
                for evaluation in own:
                    observer.observe(evaluation)
        yield evaluations


def drive(evaluator: Evaluator, searches: Sequence[Search]) -> None:
    for _ in steps(evaluator, searches):
        pass
