"""Numbers as people and their tools write them in label files."""

import math
import re
from collections.abc import Iterable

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
