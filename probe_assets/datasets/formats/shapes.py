"""The upright box around a shape."""

import math
from collections.abc import Iterable

from probe_assets.datasets.formats.numbers import parse_numbers
from probe_assets.datasets.listing import Corners


def corners(written: Iterable[object], degrees: float = 0) -> Corners | None:
    """`x1 y1 x2 y2`, turned about its centre."""
    if len(numbers := parse_numbers(written)) != 4:
        return None
    x1, y1, x2, y2 = numbers
    if not degrees or x2 < x1 or y2 < y1:
        return x1, y1, x2, y2
    return around_rectangle((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1, degrees)


def around_points(written: Iterable[object]) -> Corners | None:
    """Of `x y x y ...`."""
    numbers = parse_numbers(written)
    if len(numbers) < 4 or len(numbers) % 2:
        return None
    return min(numbers[::2]), min(numbers[1::2]), max(numbers[::2]), max(numbers[1::2])


def around_rectangle(x: float, y: float, width: float, height: float, degrees: float) -> Corners:
    """`x` and `y` are its centre."""
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    half_x, half_y = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
    return x - half_x, y - half_y, x + half_x, y + half_y


def around_ellipse(x: float, y: float, radius_x: float, radius_y: float, degrees: float) -> Corners:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    half_x = math.hypot(radius_x * cos, radius_y * sin)
    half_y = math.hypot(radius_x * sin, radius_y * cos)
    return x - half_x, y - half_y, x + half_x, y + half_y
