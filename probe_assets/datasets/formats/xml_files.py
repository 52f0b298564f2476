"""XML as a small tree, with no entities and a limit on nesting."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import read_text
from probe_assets.datasets.listing import EXPORT_AGAIN


@dataclass(slots=True)
class Element:
    """ElementTree forgets line numbers, and messages need them."""

    tag: str
    line: int
    attributes: dict[str, str] = field(default_factory=dict)
    text: str = ""
    children: list["Element"] = field(default_factory=list)

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def descendants(self) -> Iterator["Element"]:
        for child in self.children:
            yield child
            yield from child.descendants()

    def text_at(self, *tags: str) -> str:
        if not tags:
            return self.text.strip()
        return next((child.text_at(*tags[1:]) for child in self.all(tags[0])), "")


def opens_with(path: Path, tag: str) -> bool:
    """Judged by a glimpse, so that a damaged file is still taken, and explained."""
    with path.open("rb") as file:
        glimpse = file.read(4096).replace(b"\x00", b"")
    return bool(re.search(rb"[<:]%b[\s>]" % tag.encode(), glimpse, re.I))


def read_xml(path: Path, limit: int) -> Element:
    parser = expat.ParserCreate()
    stack = [Element("", 0)]

    def refuse(cause: str) -> None:
        raise ProbeError(f"{path}:{parser.CurrentLineNumber}", cause, EXPORT_AGAIN)

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(stack) > limits.NESTING:
            refuse(f"is nested deeper than the limit of {limits.NESTING} levels")
        stack.append(Element(tag.rpartition(":")[2].lower(), parser.CurrentLineNumber, attributes))
        stack[-2].children.append(stack[-1])

    def add_text(text: str) -> None:
        if stack[-1].text or text.strip():
            stack[-1].text += text

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _tag: stack.pop()
    parser.CharacterDataHandler = add_text
    parser.EntityDeclHandler = lambda *_: refuse("declares an XML entity, and none is expanded")
    try:
        parser.Parse(read_text(path, limit).lstrip(), True)
    except expat.ExpatError as error:
        cause = f"is not valid XML ({expat.ErrorString(error.code)})"
        raise ProbeError(f"{path}:{error.lineno}", cause, EXPORT_AGAIN) from error
    return stack[0].children[0]
