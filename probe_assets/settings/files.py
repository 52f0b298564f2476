"""Read settings from a file and from flags, and say plainly what is wrong with them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import read_yaml_map
from probe_assets.core.validation import Section
from probe_assets.settings.keys import hint_for
from probe_assets.settings.root import Settings

Form = TypeVar("Form", bound=Section)


def load_settings(path: Path | None, overrides: Mapping[str, object] | None = None) -> Settings:
    """`overrides` maps dotted keys to the values of flags; None stands for a flag left out."""
    settings = validate_settings(read_yaml_map(path), path) if path else Settings()
    for key, value in (overrides or {}).items():
        if value is not None:
            settings = override(settings, key, value)
    return settings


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
