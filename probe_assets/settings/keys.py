"""Which keys there are or were, and what a user may have meant by one that is not among them."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, get_args, get_origin

from probe_assets.core.validation import Section

Place = tuple[str, ...]
"""The keys that lead to a section."""

_ANY_NAME, _ANY_ENTRY = "NAME", "ENTRY"


class Retired(NamedTuple):
    """A key, or one value of it, that an earlier release took."""

    patterns: Sequence[str]
    reason: str
    value: Any = None
    """None for every value."""
    successor: Any = None
    """What takes the value's place. With None, the key goes."""


_RETIRED = (
    Retired(["*.method"], "is now `guided`, which replaces `targeted`", "targeted", "guided"),
    Retired(["verdicts.spurious_iou"], "is no longer used: `verdicts.iou` decides what is false"),
    Retired(["*.controls"], "is now a list of names", True, ["no_patches", "random_patches"]),
    Retired(["*.controls"], "is now a list of names", False),
    Retired(
        ["gate.tolerances.spurious", "gate.limits.spurious"],
        "is no longer used: false detections take the tolerance and limit of `clean`",
    ),
)


def retired_keys(content: Mapping[Any, Any], place: Place = ()) -> Iterator[tuple[Place, Retired]]:
    for key, value in content.items():
        inner = (*place, key)
        if isinstance(value, Mapping):
            yield from retired_keys(value, inner)
        for one in _RETIRED:
            is_named = any(fnmatchcase(dotted(inner), pattern) for pattern in one.patterns)
            if is_named and one.value in (None, value):
                yield inner, one


def dotted(place: Place) -> str:
    return ".".join(map(str, place))


def hint_for(form: type[Section], location: Sequence[str | int]) -> str:
    """For an unknown key: how it is spelt, or where it belongs. Empty if nothing is like it."""
    *parents, key = map(str, location)
    sections = dict(_sections(form, (), parents))
    beside = sections.pop(tuple(parents), ())
    if "." in key:
        outer, _, inner = key.partition(".")
        return f"A dot does not nest keys: write `{inner}` indented under `{outer}`."

    def homes(name: str) -> str:
        places = [place for place, keys in sections.items() if name in keys]
        below = [place for place in places if parents and [*place[: len(parents)]] == parents]
        return " or ".join(
            f"under `{'.'.join(place)}`" if place else "at the top level"
            for place in below or places
        )

    hints = [f"Did you mean `{close}`?" for close in difflib.get_close_matches(key, beside, n=1)]
    elsewhere = {name for keys in sections.values() for name in keys}
    if key in elsewhere:
        hints.insert(0, f"It belongs {homes(key)}.")
    elif not hints and (close := difflib.get_close_matches(key, elsewhere, n=1)):
        hints.append(f"Did you mean `{close[0]}`, which belongs {homes(close[0])}?")
    return " ".join(hints)


def _sections(kind: Any, place: Place, typed: list[str]) -> Iterator[tuple[Place, list[str]]]:
    """Every section within a type, with its keys. Names on the way to `typed` are the user's."""
    if isinstance(kind, type) and issubclass(kind, Section):
        yield place, [*kind.model_fields]
        for key, field in kind.model_fields.items():
            yield from _sections(field.annotation, (*place, key), typed)
        return
    if member := {dict: _ANY_NAME, tuple: _ANY_ENTRY}.get(get_origin(kind)):
        is_on_the_way = len(typed) > len(place) and typed[: len(place)] == [*place]
        place = (*place, typed[len(place)] if is_on_the_way else member)
    for inner in get_args(kind):
        yield from _sections(inner, place, typed)
