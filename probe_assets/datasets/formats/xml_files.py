"""XML with plain lower-case tags. No entity is expanded."""

import re
from pathlib import Path
from typing import cast

from lxml import etree

from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import read_bytes
from probe_assets.datasets.listing import EXPORT_AGAIN
from probe_assets.datasets.side_files import glimpse

Element = etree._Element


def opens_with(path: Path, tag: str) -> bool:
    """Judged by a glimpse, so that a damaged file is still taken, and explained."""
    return bool(re.search(rf"[<:]{tag}[\s>]", glimpse(path)[:4096], re.I))


def read_xml(path: Path, limit: int) -> Element:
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
