"""One self-contained HTML page, built from sections. Every string is escaped on the way in."""

import base64
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

import jinja2

from probe_assets.analysis.ranking import NamedFailure
from probe_assets.report.briefing import Exhibit, Figure
from probe_assets.report.cards import Panel
from probe_assets.report.gallery import Gallery
from probe_assets.report.picture import PICTURE, picture_of
from probe_assets.storage.records import Interval, Result, Tone
from probe_assets.storage.results import ResultWriter

REPORT = "report.html"
_MOST_ROWS, _IN_PICTURE = 400, 3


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
    interval: Interval
    is_earlier: bool


@dataclass(frozen=True)
class Status:
    """A cell in its tone's colour."""

    text: str
    tone: Tone


@dataclass(frozen=True)
class Link:
    """To another page, by its path from this one's folder; with no path, it is only text."""

    text: str
    path: str | None
    tone: Tone | None = None


class Links(list[Link]):
    """A cell of several."""


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    is_text: bool = False
    """Its cells are words, which wrap, and not figures."""


@dataclass(frozen=True)
class PictureRow:
    title: str
    pictures: Sequence[Panel]


@dataclass(frozen=True)
class Section:
    title: str
    how_to_read: str
    plots: Sequence[Plot] = ()
    tables: Sequence[Table] = ()
    gallery: Gallery | None = None
    lines: Sequence[str] = ()
    rows: Sequence[PictureRow] = ()
    code: str = ""
    """Lines to copy."""


def write_page(
    writer: ResultWriter,
    result: Result,
    title: str,
    sections: Sequence[Section],
    figures: Sequence[Figure] = (),
    exhibit: Exhibit | None = None,
    links: Sequence[Link] = (),
) -> None:
    """The finding leads, or else the headline. The first plot of each name is also a file."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("probe_assets.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        base64=lambda data: base64.b64encode(data).decode(),
        cell=format_cell,
        kind=lambda cell: type(cell).__name__,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template("page.html").render(
        title=title,
        result=result,
        figures=figures,
        exhibit=exhibit,
        links=links,
        sections=sections,
        most_rows=_MOST_ROWS,
    )
    writer.text(REPORT, page)
    for plot in (plot for section in reversed(sections) for plot in section.plots):
        (writer.folder / f"{plot.name}.svg").write_bytes(plot.svg)


def write_failures_page(
    writer: ResultWriter,
    result: Result,
    title: str,
    sections: Sequence[Section],
    figures: Sequence[Figure],
    worst: NamedFailure | None,
) -> None:
    """With a picture beside it, of the first failures of each gallery in turn."""
    turns = zip_longest(*(one.gallery.leading(_IN_PICTURE) for one in sections if one.gallery))
    if cards := [*filter(None, chain(*turns))][:_IN_PICTURE]:
        (writer.folder / PICTURE).write_bytes(picture_of(cards))
    write_page(writer, result, title, sections, figures, exhibit_among(sections, worst))


def exhibit_among(sections: Sequence[Section], worst: NamedFailure | None) -> Exhibit | None:
    cards = (card for one in sections if one.gallery for card in one.gallery.drawn)
    return Exhibit.of(next((card for card in cards if worst and card.id == worst.id), None))


def format_cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "n/a"
    if isinstance(value, list | tuple):
        return " to ".join(map(format_cell, value))
    return f"{value:.3g}" if isinstance(value, float) else str(value)
