"""JSON and XML files, read so that a damaged one is explained, and no entity is expanded."""

import json
from pathlib import Path
from typing import Any, cast

from lxml import etree

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import read_bytes, read_text
from probe_assets.datasets.listing import EXPORT_AGAIN

Documents = dict[Path, Any]
"""The files of one format, with the content of those that are JSON."""
Element = etree._Element


def read_json(path: Path) -> Any:
    return parse_json(read_text(path, limits.ANNOTATIONS_FILE_BYTES), path)


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text, object_hook=_without_pixels)
    except json.JSONDecodeError as error:
        where = f"{path}:{first_line + error.lineno - 1}"
        raise ProbeError(where, f"is not valid JSON ({error.msg})", EXPORT_AGAIN) from error
    except (RecursionError, ValueError) as error:
        cause = "has too deep a nesting or too long a number"
        raise ProbeError(path, cause, EXPORT_AGAIN) from error


def _without_pixels(record: dict[str, Any]) -> dict[str, Any]:
    """LabelMe embeds each image, and a whole dataset's would fill the memory."""
    record.pop("imageData", None)
    return record


def read_xml(path: Path, limit: int) -> Element:
    """With plain lower-case tags."""
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(read_bytes(path, limit).lstrip(), parser)
    except etree.XMLSyntaxError as error:
        cause = f"is not valid XML ({error.msg})"
        raise ProbeError(f"{path}:{error.lineno}", cause, EXPORT_AGAIN) from error
    for element in root.iter():
        if not isinstance(element.tag, str):
            raise ProbeError(path, "uses an XML entity, and none is expanded", EXPORT_AGAIN)
        element.tag = etree.QName(element).localname.lower()
    return root


def text_at(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def line_of(element: Element) -> int | None:
    return cast("int | None", element.sourceline)
