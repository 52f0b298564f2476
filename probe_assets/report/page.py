"""One self-contained HTML page, built from sections. Every string is escaped on the way in."""

import base64
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import jinja2

from probe_assets.report.briefing import Briefing
from probe_assets.report.gallery import Gallery
from probe_assets.report.headlines import headline
from probe_assets.report.picture import panel_picture
from probe_assets.storage.results import ResultWriter

REPORT = "report.html"
_MOST_ROWS = 400


@dataclass(frozen=True)
class Plot:
    name: str
    svg: bytes


@dataclass(frozen=True)
class Shaded:
    """A cell of a map."""

    text: str
    shade: float
    is_marked: bool = False


@dataclass(frozen=True)
class Bar:
    """A cell of the envelope. Each length is a share of its width."""

    most: float
    half: float
    interval: Sequence[float]
    is_earlier: bool


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    is_text: bool = False
    """Its cells are words, which wrap, and not figures."""


@dataclass(frozen=True)
class Section:
    title: str
    how_to_read: str
    plots: Sequence[Plot] = ()
    tables: Sequence[Table] = ()
    gallery: Gallery | None = None
    lines: Sequence[str] = field(default_factory=list)


def write_page(
    result: ResultWriter, title: str, sections: Sequence[Section], briefing: Briefing | None = None
) -> None:
    """With no briefing, the headline leads. The first plot of each name is also a file."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("probe_assets.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        base64=lambda data: base64.b64encode(data).decode(), cell=format_cell, picture=panel_picture
    )
    environment.tests.update(
        shaded=lambda cell: isinstance(cell, Shaded), bar=lambda cell: isinstance(cell, Bar)
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template("page.html").render(
        title=title,
        briefing=briefing,
        lead=headline(result.summary),
        notes=result.summary.get("notes", []),
        sections=sections,
        most_rows=_MOST_ROWS,
    )
    result.text(REPORT, page)
    for plot in (plot for section in reversed(sections) for plot in section.plots):
        (result.folder / f"{plot.name}.svg").write_bytes(plot.svg)


def format_cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "n/a"
    if isinstance(value, list):
        return " to ".join(map(format_cell, value))
    return f"{value:.3g}" if isinstance(value, float) else str(value)
