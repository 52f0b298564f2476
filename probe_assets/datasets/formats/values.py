"""Values as people and their tools write them: numbers, JSON of any structure, and shapes."""

import math
import re
from collections.abc import Iterable
from typing import Any

from probe_assets.datasets.listing import Corners

Record = dict[str, Any]
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)


def parse_number(written: object) -> float | None:
    """A finite number, with a point or a comma as its decimal mark; None for anything else."""
    text = str(written).strip().replace("\u2212", "-")
    if not _NUMBER.fullmatch(text):
        return None
    value = float(text.replace(",", "."))
    return value if math.isfinite(value) else None


def parse_numbers(written: Iterable[object]) -> list[float]:
    """Empty unless every one is a number."""
    values = [parse_number(value) for value in written]
    return [] if None in values else [value for value in values if value is not None]


def parse_size(width: object, height: object) -> tuple[float, float] | None:
    """Tools write 0 for a size that they do not know."""
    wide, high = parse_number(width), parse_number(height)
    return (wide, high) if wide and high else None


def parse_whole(written: object) -> int | None:
    value = parse_number(written)
    return int(value) if value is not None and value.is_integer() else None


def as_record(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_records(value: Any) -> list[Record]:
    return [as_record(row) for row in as_list(value)]


def flattened(value: Any) -> list[Any]:
    """`[[x, y], [x, y]]` and `[x, y, x, y]` alike."""
    return [one for row in as_list(value) for one in (row if isinstance(row, list) else [row])]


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
