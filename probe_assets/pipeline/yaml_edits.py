"""Change a YAML text, and keep its comments where they were.

ruamel.yaml hangs a comment on the value before it, so entries are added and removed as lines.
"""

import io
import re
from collections.abc import Collection, Mapping
from functools import reduce
from operator import getitem
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq


def merged(text: str, changes: Mapping[str, Any], path: tuple[str, ...] = ()) -> str:
    for key, value in changes.items():
        content = load(text)
        entries = reduce(getitem, path, content)
        present = entries.get(key)
        if isinstance(value, Mapping) and isinstance(present, dict) and present:
            text = merged(text, value, (*path, key))
        elif not entries or entries.fa.flow_style():
            entries[key] = value
            text = _dump(content)
        else:
            text = _with_entry(text, entries.lc.data, key, value)
    return text


def without_entries(text: str, section: str, keys: Collection[str]) -> str:
    content = load(text)
    unwanted = [key for key in content[section] if str(key) in keys]
    if content[section].fa.flow_style():
        for key in unwanted:
            del content[section][key]
        return _dump(content)
    lines = _lines(text)
    for row, column in map(content[section].lc.key, reversed(unwanted)):
        del lines[row : _end_of_entry(lines, row, column)]
    return "".join(lines)


def load(text: str) -> Any:
    return _yaml().load(text) or _yaml().load("{}")


def _with_entry(text: str, places: dict[Any, list[int]], key: str, value: Any) -> str:
    """`places` has the row and column of each key of the map."""
    if isinstance(value, list):
        value = CommentedSeq(value)
        value.fa.set_flow_style()
    lines, (row, column, *_) = _lines(text), places.get(key) or max(places.values())
    end = _end_of_entry(lines, row, column)
    entry = [" " * column + line for line in _lines(_dump({key: value}))]
    if key in places and (remark := re.search(r"\s+#.*\n", lines[row])):
        entry[0] = entry[0].rstrip() + remark[0]
    lines[row if key in places else end : end] = entry
    return "".join(lines)


def _lines(text: str) -> list[str]:
    return [f"{line}\n" for line in text.rstrip("\n").split("\n")]


def _end_of_entry(lines: list[str], row: int, column: int) -> int:
    end = row + 1
    for number, line in enumerate(lines[end:], start=end):
        words, indent = line.strip(), len(line) - len(line.lstrip())
        if words and (indent > column or (indent == column and words.startswith("- "))):
            end = number + 1
        elif words and not words.startswith("#"):
            break
    return end


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    return yaml


def _dump(content: Any) -> str:
    text = io.StringIO()
    _yaml().dump(content, text)
    return text.getvalue()
