"""The error that a user can act on."""

import os


class ProbeError(Exception):
    """Bad input. The message is one line: where, what is wrong, and what to do about it."""

    def __init__(self, where: str | os.PathLike[str], cause: str, remedy: str) -> None:
        super().__init__(os.fspath(where), cause, remedy)
        self.where, self.cause, self.remedy = os.fspath(where), cause, remedy

    def __str__(self) -> str:
        return printable(f"{self.where}: {self.cause.rstrip('.')}. {self.remedy}")


def printable(text: str) -> str:
    """Spell out line breaks and terminal escapes, which a file or class name may hold."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def describe(error: BaseException) -> str:
    """Another library's error, short enough to quote in one of ours."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:200]}" if lines else type(error).__name__
