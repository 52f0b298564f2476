"""A process that is killed outright cannot stop its children, so they stop themselves."""

import os
import threading
import time


def exit_with(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
