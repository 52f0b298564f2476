"""Figures as every sentence and table writes them."""

from collections.abc import Mapping, Sequence


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def two_places(value: float | Sequence[float] | None) -> str:
    """A score or its interval, as the sentences round it."""
    if isinstance(value, Sequence):
        return " to ".join(map(two_places, value))
    return "n/a" if value is None else f"{value:.2f}"


def with_interval(value: float, interval: Sequence[float] | None, form: str = ".2f") -> str:
    if interval is None:
        return f"{value:{form}} (too few images for an interval)"
    return f"{value:{form}} (95% interval {interval[0]:{form}} to {interval[1]:{form}})"


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items())


def several(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[str], most: int = 3) -> str:
    shown = [*names]
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
