"""How long work tells its caller what is happening. The base class says nothing."""


class Progress:
    def start(self, task: str, total: int) -> None:
        """A task of `total` steps begins; any earlier task is over."""

    def advance(self, steps: int = 1) -> None:
        """Steps of the current task are done."""

    def note(self, message: str) -> None:
        """Something that the user should know, and that does not stop the work."""

    def announce(self, message: str) -> None:
        """What cannot wait for the task's end, such as a first finding or a long delay."""
