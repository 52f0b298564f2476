"""Numbers for a fault's description: two significant digits, so that a small one is never 0."""

import numpy as np


def amount(value: float) -> str:
    return np.format_float_positional(value, precision=2, fractional=False, trim="-")


def percent(share: float) -> str:
    return f"{amount(100 * share)}%"
