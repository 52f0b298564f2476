"""Let the searches of several images share a network's batches, though each is written alone."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from threading import Condition
from typing import Any, NamedTuple

from probe_assets.detectors.base import Answer, Item, batches


class _Request(NamedTuple):
    function: Callable[[Sequence[Any]], list[Any]]
    kind: Hashable
    items: Sequence[Any]
    answers: Future[list[Any]]


class Lockstep:
    """Tasks take turns, so none need be thread-safe. When all wait, their requests are joined."""

    def __init__(self) -> None:
        self._turn = Condition()
        self._requests: list[_Request] = []
        self._unfinished = 0

    @property
    def is_running(self) -> bool:
        return self._unfinished > 0

    def run(self, tasks: Sequence[Callable[[], Answer]]) -> list[Answer]:
        """This thread runs every batch, because cuDNN plans its kernels anew for each thread."""
        with ThreadPoolExecutor(len(tasks)) as threads, self._turn:
            self._unfinished = len(tasks)
            results = [threads.submit(self._in_turn, task) for task in tasks]
            while self.is_running:
                self._turn.wait_for(lambda: len(self._requests) == self._unfinished)
                self._answer_all()
        return [result.result() for result in results]

    def batched(
        self,
        function: Callable[[Sequence[Item]], list[Answer]],
        items: Sequence[Item],
        *,
        size: int,
        kind: Hashable,
    ) -> list[Answer]:
        """`function` of the items, at most `size` at a time. Outside `run`, it waits for no one.

        Requests of one `kind` share batches, so their functions must do the same.
        """

        def in_batches(joined: Sequence[Item]) -> list[Answer]:
            return [answer for batch in batches(joined, size) for answer in function(batch)]

        if not self.is_running:
            return in_batches(items)
        answers: Future[list[Answer]] = Future()
        self._requests.append(_Request(in_batches, kind, items, answers))
        self._turn.notify_all()
        self._turn.wait_for(answers.done)
        return answers.result()

    def _in_turn(self, task: Callable[[], Answer]) -> Answer:
        with self._turn:
            try:
                return task()
            finally:
                self._unfinished -= 1
                self._turn.notify_all()

    def _answer_all(self) -> None:
        by_kind = defaultdict(list)
        for request in self._requests:
            by_kind[request.kind].append(request)
        self._requests.clear()
        for alike in by_kind.values():
            _answer(alike)
        self._turn.notify_all()


def _answer(requests: Sequence[_Request]) -> None:
    try:
        answers = iter(requests[0].function([item for one in requests for item in one.items]))
    except Exception as error:
        for request in requests:
            request.answers.set_exception(error)
    else:
        for request in requests:
            request.answers.set_result(list(islice(answers, len(request.items))))
