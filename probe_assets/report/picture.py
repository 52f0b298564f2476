"""Cards as JPEGs with their marks drawn in, for places that run no script."""

import io
from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl
from PIL import Image, ImageDraw, ImageFont

from probe_assets.catalogue.failure import StoredRow
from probe_assets.core.arrays import Image as Pixels
from probe_assets.core.errors import printable
from probe_assets.core.verdicts import Thresholds
from probe_assets.report.cards import PANEL_SIDE, Card, Panel, make_card
from probe_assets.report.gallery import Gallery
from probe_assets.storage.results import ResultWriter

PICTURE = "picture.jpg"
_GAP, _LINE = 6, 16
_CAPTION_LENGTH = 27
_COLOURS = {"label": "white", "found": "#ffa51f", "ring": "#56b4e9"}
_CASING = "#111111"
"""Round every line, so that it shows on a background of its own colour."""
_DASH = 6


def write_picture(result: ResultWriter, gallery: Gallery, most: int = 3) -> None:
    if cards := gallery.leading(most):
        (result.folder / PICTURE).write_bytes(picture_of(cards))


def draw_failure(failure: StoredRow, clean: Pixels, shown_at: Thresholds) -> bytes:
    return picture_of([make_card(failure, clean, shown_at)])


def picture_of(cards: Sequence[Card]) -> bytes:
    font = ImageFont.truetype(Path(mpl.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 12)
    across, down = PANEL_SIDE + _GAP, PANEL_SIDE + 3 * _LINE + 3 * _GAP
    size = _GAP + across * max(len(card.panels) for card in cards), down * len(cards)
    sheet = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(sheet)
    for row, card in enumerate(cards):
        own = (tag for name, tag in card.tags.items() if name in ("model", "class", "check"))
        title = printable(" · ".join([card.heading, *own, card.strength]))
        pen.text((_GAP, row * down + _GAP), title, "black", font)
        for column, panel in enumerate(card.panels):
            left, top = _GAP + column * across, row * down + _LINE + 2 * _GAP
            sheet.paste(_marked(panel), (left, top))
            for line, text in enumerate((panel.title, printable(panel.caption))):
                place = left, top + PANEL_SIDE + 2 + line * _LINE
                pen.text(place, text[:_CAPTION_LENGTH], "#55606e", font)
    sheet.save(content := io.BytesIO(), "JPEG", quality=88)
    return content.getvalue()


def _marked(panel: Panel) -> Image.Image:
    side, width = PANEL_SIDE, 2
    view = Image.open(io.BytesIO(panel.jpeg)).resize((side, side), Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(view)
    for mark in panel.marks:
        x1, y1, x2, y2 = (round(edge * side / 100) for edge in mark[1:])
        shape = pen.ellipse if mark.kind == "ring" else pen.rectangle
        shape((x1 - 2, y1 - 2, x2 + 2, y2 + 2), outline=_CASING, width=width + 2)
        shape((x1 - 1, y1 - 1, x2 + 1, y2 + 1), outline=_COLOURS[mark.kind], width=width)
        if mark.kind == "label":
            for x in range(x1 + _DASH, x2 - _DASH, 2 * _DASH):
                for y in (y1 - 1, y2 + 2 - width):
                    pen.rectangle((x, y, x + _DASH // 2, y + width - 1), _CASING)
            for y in range(y1 + _DASH, y2 - _DASH, 2 * _DASH):
                for x in (x1 - 1, x2 + 2 - width):
                    pen.rectangle((x, y, x + width - 1, y + _DASH // 2), _CASING)
    return view
