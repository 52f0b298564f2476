"""A stage is a short-lived process, so what Python does at its start and end adds up."""

import atexit
import gc


def collect_garbage_rarely() -> None:
    """Importing the large libraries makes a million objects, which would be swept over and over."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
