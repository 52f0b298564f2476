"""How long work tells its caller what is happening. The base class says nothing."""


class Progress:
    def start(self, task: str, total: int) -> None:
        """A task of `total` steps begins; any earlier task is over."""

    def advance(self, steps: int = 1) -> None:
        """Steps of the current task are done."""

    def note(self, message: str) -> None:
        """Something that the user should know, and that does not stop the work."""

    def waiting(self, message: str) -> None:
        """No step has ended for a while, and the user should learn at once what is awaited."""
