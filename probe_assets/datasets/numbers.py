"""Numbers as people and their tools write them in label files."""

import math
import re

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)


def parse_number(written: object) -> float | None:
    """A finite number, with a point or a comma as its decimal mark; None for anything else."""
    text = str(written).strip().replace("\u2212", "-")
    if not _NUMBER.fullmatch(text):
        return None
    value = float(text.replace(",", "."))
    return value if math.isfinite(value) else None


def parse_whole(written: object) -> int | None:
    value = parse_number(written)
    return int(value) if value is not None and value.is_integer() else None
