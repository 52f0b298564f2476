"""Read settings from a file and from flags, and say plainly what is wrong with them."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.core.text_files import read_yaml_map
from probe_assets.core.validation import Section
from probe_assets.settings.keys import dotted, hint_for, retired_keys
from probe_assets.settings.root import Settings

Form = TypeVar("Form", bound=Section)


def load_settings(
    source: Path | Mapping[str, Any] | None,
    overrides: Mapping[str, object] | None = None,
    progress: Progress | None = None,
    used: Sequence[str] | None = None,
) -> Settings:
    """`overrides` maps dotted keys to the values of flags; None stands for a flag left out.

    Any given key outside the `used` sections is pointed out.
    """
    progress, origin = progress or Progress(), source if isinstance(source, Path) else "settings"
    content = read_yaml_map(source) if isinstance(source, Path) else source or {}
    settings = validate_settings(content := modernised(content, progress), origin)
    if used is not None and (unused := [*_outside(content, [*used, "compute"])]):
        progress.note(f"These settings do not bear on this command: {', '.join(unused)}.")
    for key, value in (overrides or {}).items():
        if value is not None:
            settings = override(settings, key, value)
    return settings


def modernised(content: Mapping[str, Any], progress: Progress) -> dict[str, Any]:
    """With each key that an earlier release took as this one takes it."""
    changed = deepcopy(dict(content))
    for place, retired in retired_keys(content):
        progress.note(f"`{dotted(place)}` {retired.reason}.")
        section = reduce(getitem, place[:-1], changed)
        if retired.successor is None:
            del section[place[-1]]
        else:
            section[place[-1]] = retired.successor
    return changed


def _outside(content: Mapping[str, Any], used: Sequence[str], prefix: str = "") -> Iterator[str]:
    for key, value in content.items():
        if any(one.startswith(f"{prefix}{key}.") for one in used) and f"{prefix}{key}" not in used:
            yield from _outside(value or {}, used, f"{prefix}{key}.")
        elif f"{prefix}{key}" not in used:
            yield f"`{prefix}{key}`"


def override(settings: Settings, dotted_key: str, value: object) -> Settings:
    content = section = settings.model_dump()
    *parents, key = dotted_key.split(".")
    for parent in parents:
        section = section[parent]
    section[key] = value
    return validate_settings(content, f"--{key}")


def validate_settings(content: Mapping[str, Any], origin: Path | str) -> Settings:
    return validate_as(Settings, content, origin, "docs/settings.md lists every setting")


def validate_as(
    form: type[Form], content: Mapping[str, Any], origin: Path | str, pointer: str
) -> Form:
    try:
        return form.model_validate(content)
    except ValidationError as error:
        # A misspelt key also makes its proper spelling go missing; the misspelling says more.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        key = ".".join(str(part) for part in first["loc"] if "[" not in str(part))
        reason = first["msg"].removeprefix("Value error, ")
        remedy = f"Correct it; {pointer}."
        if first["type"] == "extra_forbidden":
            cause = f"`{key}` is not a setting"
            if hint := hint_for(form, first["loc"]):
                remedy = f"{hint} {remedy}"
        elif first["type"] == "missing":
            cause = f"`{key}` is missing"
        elif isinstance(first["input"], dict):
            cause = f"{key}: {reason}" if key else reason
        else:
            cause = f"`{key}` is {first['input']!r:.60}, but {reason[0].lower()}{reason[1:]}"
        raise ProbeError(origin, cause, remedy) from error
