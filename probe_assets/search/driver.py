"""Ask and tell. A method proposes candidates; only the driver spends evaluations on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from typing import Any, Protocol

from probe_assets.faults.protocol import Candidate
from probe_assets.search.archive import Archive
from probe_assets.search.evaluator import Evaluation, Evaluator, GradientRequest
from probe_assets.search.space import SearchSpace

Batch = Sequence[Candidate] | Sequence[GradientRequest]


class Method(Protocol):
    def ask(self, remaining: int) -> Batch:
        """The next batch. Any beyond the `remaining` evaluations are dropped; none ends it."""

    def tell(self, evaluations: Sequence[Evaluation]) -> None: ...


@dataclass(frozen=True)
class Task:
    """What a method starts from: one image, and the patch or one everyday fault."""

    space: SearchSpace
    evaluator: Evaluator
    seed: int
    population: int = 40
    warm_start: Sequence[Candidate] = ()
    use_gradients: bool = False

    def start(self, method: str) -> Method:
        """A method is the file of its name in `methods/`. Only the one in use is imported."""
        started: Method = import_module(f"{__package__}.methods.{method}").start(self)
        return started


@dataclass
class Search:
    method: Method
    remaining: int
    archive: Archive | None = None
    spent: int = 0


def steps(
    evaluator: Evaluator, searches: Sequence[Search], *, rough: bool = False
) -> Iterator[list[Evaluation]]:
    """Run searches of one image side by side, so that they share batches, and yield each batch."""
    while active := [search for search in searches if search.remaining]:
        asked = [search.method.ask(search.remaining)[: search.remaining] for search in active]
        batch: list[Any] = [one for wanted in asked for one in wanted]
        if not batch:
            return
        if isinstance(batch[0], GradientRequest):
            evaluations = evaluator.differentiate(batch)
        else:
            evaluations = evaluator.evaluate(batch, rough=rough)
        in_turn = iter(evaluations)
        for search, candidates in zip(active, asked, strict=True):
            own = list(islice(in_turn, len(candidates)))
            search.remaining = search.remaining - len(own) if own else 0
            search.spent += len(own)
            search.method.tell(own)
            if search.archive:
                for evaluation in own:
                    search.archive.observe(evaluation)
        yield evaluations


def drive(evaluator: Evaluator, searches: Sequence[Search]) -> None:
    """Roughly, since an archive confirms whatever it keeps."""
    for _ in steps(evaluator, searches, rough=True):
        pass
