"""Change a YAML text, and keep its comments where they were."""

import io
from collections.abc import Collection, Mapping
from typing import Any

from ruamel.yaml import YAML


def merged(text: str, changes: Mapping[str, Any]) -> str:
    content = load(text)
    _merge(content, changes)
    return _dump(content)


def with_entry(text: str, section: str, key: str, value: Mapping[str, Any]) -> str:
    """Spliced in as lines: ruamel.yaml would put it below the next section's comment."""
    entries = load(text).get(section)
    if not entries or entries.fa.flow_style():
        content = load(text)
        content[section] = {**(entries or {}), key: dict(value)}
        return _dump(content)
    lines = text.rstrip("\n").split("\n")
    row, column = entries.lc.key([*entries][-1])
    end = _end_of_entry(lines, row, column)
    lines[end:end] = (" " * column + line for line in _dump({key: dict(value)}).splitlines())
    return "\n".join(lines) + "\n"


def without_entries(text: str, section: str, keys: Collection[str]) -> str:
    content = load(text)
    unwanted = [key for key in content[section] if str(key) in keys]
    if content[section].fa.flow_style():
        for key in unwanted:
            del content[section][key]
        return _dump(content)
    lines = text.rstrip("\n").split("\n")
    for row, column in map(content[section].lc.key, reversed(unwanted)):
        del lines[row : _end_of_entry(lines, row, column)]
    return "\n".join(lines) + "\n"


def load(text: str) -> Any:
    return _yaml().load(text)


def _end_of_entry(lines: list[str], row: int, column: int) -> int:
    end = row + 1
    for number, line in enumerate(lines[end:], start=end):
        if line.strip() and len(line) - len(line.lstrip()) > column:
            end = number + 1
        elif line.strip() and not line.lstrip().startswith("#"):
            break
    return end


def _merge(content: Any, changes: Mapping[str, Any]) -> None:
    for key, value in changes.items():
        if isinstance(value, Mapping) and isinstance(content.get(key), dict):
            _merge(content[key], value)
        elif isinstance(value, list) and isinstance(content.get(key), list):
            content[key][:] = value
        else:
            content[key] = value


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    return yaml


def _dump(content: Any) -> str:
    text = io.StringIO()
    _yaml().dump(content, text)
    return text.getvalue()
