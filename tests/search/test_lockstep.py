import threading
from functools import partial

import pytest

from probe_assets.detectors.lockstep import Lockstep


class Doubler:
    def __init__(self):
        self.lockstep, self.batches = Lockstep(), []

    def double(self, numbers):
        self.batches.append(sorted(numbers))
        if 13 in numbers:
            raise MemoryError("too large")
        return [2 * number for number in numbers]

    def task(self, *requests, kind=None):
        ask = partial(self.lockstep.batched, self.double, size=4, kind=kind)
        return lambda: [ask(numbers) for numbers in requests]


def test_tasks_share_batches_and_get_their_own_answers_however_long_each_runs():
    doubler = Doubler()
    tasks = [doubler.task([1, 2], [3], [4]), doubler.task(), doubler.task([5], [6, 7])]
    assert doubler.lockstep.run(tasks) == [[[2, 4], [6], [8]], [], [[10], [12, 14]]]
    assert doubler.batches == [[1, 2, 5], [3, 6, 7], [4]]


def test_a_batch_has_one_kind_and_a_limited_size():
    doubler = Doubler()
    tasks = [doubler.task([1, 1, 1]), doubler.task([2], kind="wide"), doubler.task([1, 1])]
    doubler.lockstep.run(tasks)
    assert sorted(doubler.batches) == [[1], [1, 1, 1, 1], [2]]


def test_every_batch_runs_on_the_callers_thread():
    lockstep = Lockstep()
    task = partial(lockstep.batched, lambda _: [threading.get_ident()], [0], size=1, kind=None)
    assert lockstep.run([task] * 3) == [[threading.get_ident()]] * 3


def test_a_request_outside_a_run_waits_for_no_one():
    doubler = Doubler()
    doubler.lockstep.run([doubler.task([1]), doubler.task([2])])
    assert doubler.task([3])() == [[6]]


@pytest.mark.parametrize("error", [MemoryError, ZeroDivisionError])
def test_a_failure_of_a_batch_or_a_task_is_raised_and_leaves_no_one_waiting(error):
    doubler = Doubler()
    failing = doubler.task([13]) if error is MemoryError else lambda: 1 / 0
    with pytest.raises(error):
        doubler.lockstep.run([failing, *[doubler.task([1], [2])] * 7])
    assert doubler.lockstep.run([doubler.task([3])]) == [[[6]]]
