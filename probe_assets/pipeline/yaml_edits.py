"""Change a YAML text, and keep its comments where they were.

ruamel.yaml hangs a comment on the value before it, so entries are added and removed as lines.
"""

import io
import re
from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from operator import getitem
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq


def merged(text: str, changes: Mapping[str, Any], path: Sequence[str] = ()) -> str:
    for key, value in changes.items():
        content = load(text)
        entries = reduce(getitem, path, content)
        present = entries.get(key)
        if key in entries and present == value:
            continue
        if isinstance(value, Mapping) and isinstance(present, dict) and present:
            text = merged(text, value, (*path, key))
        elif not entries or entries.fa.flow_style():
            entries[key] = value
            text = dump(content)
        else:
            text = _with_entry(text, entries.lc.data, key, value)
    return text


def without_entries(text: str, path: Sequence[str], keys: Collection[str]) -> str:
    content = load(text)
    entries = reduce(getitem, path, content)
    unwanted = [key for key in entries if str(key) in keys]
    if entries.fa.flow_style():
        for key in unwanted:
            del entries[key]
        return dump(content)
    if len(unwanted) == len(entries):
        return _with_entry(text, reduce(getitem, path[:-1], content).lc.data, path[-1], {})
    lines = _lines(text)
    for row, column in map(entries.lc.key, reversed(unwanted)):
        del lines[row : _end_of_entry(lines, row, column)]
    return "".join(lines)


def dump(content: Any) -> str:
    text = io.StringIO()
    _yaml().dump(_styled(content), text)
    return text.getvalue()


def load(text: str) -> Any:
    return _yaml().load(text) or _yaml().load("{}")


def _with_entry(text: str, places: dict[Any, list[int]], key: str, value: Any) -> str:
    """`places` has the row and column of each key of the map."""
    lines, (row, column, *_) = _lines(text), places.get(key) or max(places.values())
    end = _end_of_entry(lines, row, column)
    entry = [" " * column + line for line in _lines(dump({key: value}))]
    if key in places and (remark := re.search(r"\s+#.*\n", lines[row])):
        entry[0] = entry[0].rstrip() + remark[0]
    remarks = re.findall(r"\s(#.*\n)", "".join(lines[row + 1 : end])) if key in places else []
    entry[:0] = [" " * column + remark for remark in remarks]
    lines[row if key in places else end : end] = entry
    return "".join(lines)


def _styled(value: Any) -> Any:
    """A new list of words goes on one line. What was loaded keeps its own style."""
    if type(value) is dict:
        return {key: _styled(one) for key, one in value.items()}
    if type(value) not in (list, tuple):
        return value
    items = CommentedSeq(map(_styled, value))
    if all(re.fullmatch(r"[\w.-]+", str(item)) for item in value):
        items.fa.set_flow_style()
    return items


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
    yaml.indent(sequence=4, offset=2)
    return yaml
