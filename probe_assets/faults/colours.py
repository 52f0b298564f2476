"""Keep a patch's shift to the colours that the user allows."""

from functools import cache
from itertools import product

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.settings.colours import ANY_COLOUR, rgb_of

_MID_GREY = 127.5


@cache
def strongest_shifts(colours: tuple[str, ...]) -> Floats:
    """BGR rows whose largest channel is 1 or −1. Each leads from mid grey to an allowed colour."""
    if colours == (ANY_COLOUR,):
        return np.array(list(product((-1.0, 1.0), repeat=3)))
    shifts = np.array([rgb[::-1] for colour in colours for rgb in rgb_of(colour)]) - _MID_GREY
    return np.asarray(shifts / np.abs(shifts).max(axis=1, keepdims=True))


def nearest_allowed(shifts: Floats, colours: tuple[str, ...]) -> Floats:
    """Each BGR row turned to the closest allowed colour, and as strong as it was."""
    if colours == (ANY_COLOUR,):
        return shifts
    allowed = strongest_shifts(colours)
    closest = (shifts @ allowed.T / np.linalg.norm(allowed, axis=1)).argmax(axis=1)
    return np.asarray(allowed[closest] * np.abs(shifts).max(axis=1, keepdims=True))
