"""What is wrong with a dataset. Readers collect problems, so that one run reports them all."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from probe_assets.core.errors import ProbeError, printable
from probe_assets.core.progress import Progress

Severity = Literal["error", "warning"]
UNSPLIT = "unsplit"


@dataclass(frozen=True, slots=True)
class Problem:
    severity: Severity
    code: str
    file: str
    line: int | None
    cause: str
    remedy: str
    split: Annotated[str | None, Field(exclude=True)] = field(default=None, compare=False)
    """The only split that it concerns, if there is one. It is neither stored nor printed."""

    def as_error(self) -> ProbeError:
        where = f"{self.file}:{self.line}" if self.line else self.file
        return ProbeError(where, self.cause, self.remedy)


class Problems(list[Problem]):
    def warn(
        self, code: str, file: Path | str, cause: str, remedy: str, line: int | None = None
    ) -> None:
        self.append(Problem("warning", code, str(file), line, cause, remedy))

    def fail(
        self, code: str, file: Path | str, cause: str, remedy: str, line: int | None = None
    ) -> None:
        self.append(Problem("error", code, str(file), line, cause, remedy))

    @contextmanager
    def collecting(self, code: str, line: int | None = None) -> Iterator[None]:
        """Record a ProbeError from the block, and carry on after it."""
        try:
            yield
        except ProbeError as error:
            self.fail(code, error.where, error.cause, error.remedy, line)

    @contextmanager
    def about(self, split: str | None) -> Iterator[None]:
        """What the block records concerns that split alone."""
        start = len(self)
        yield
        self[start:] = [replace(problem, split=split) for problem in self[start:]]


def raise_first_error(problems: Iterable[Problem]) -> None:
    errors = [problem for problem in problems if problem.severity == "error"]
    if errors:
        first = errors[0].as_error()
        more = f" `probe check` lists all {len(errors)} errors." if len(errors) > 1 else ""
        raise ProbeError(first.where, first.cause, first.remedy + more)


def one_line_a_kind(problems: Iterable[Problem]) -> list[str]:
    listed = list(problems)
    counts = Counter(problem.code for problem in listed)
    firsts = {problem.code: problem for problem in reversed(listed)}
    return [
        printable(f"{firsts[code].as_error()}" + (f" ({count - 1} more like it)" * (count > 1)))
        for code, count in counts.items()
    ]


def note_each_kind(problems: Iterable[Problem], progress: Progress) -> None:
    for line in one_line_a_kind(problems):
        progress.note(line)
