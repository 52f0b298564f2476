"""Names for the array layouts that cross package borders."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]

Image: TypeAlias = NDArray[np.uint8]
"""Height x width x 3, in BGR order, upright."""

Truth: TypeAlias = Floats
"""Rows of `x1 y1 x2 y2 class`, in pixels."""

Detections: TypeAlias = Floats
"""Rows of `x1 y1 x2 y2 confidence class`, in pixels."""

CONFIDENCE = 4
CLASS = -1
ANY_CLASS = 2**40
"""The class of a detection by a model that tells no classes apart. It fits every label."""
