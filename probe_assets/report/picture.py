"""A gallery's first cards as one JPEG, for places that cannot show a page."""

import io
from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl
from PIL import Image, ImageDraw, ImageFont

from probe_assets.core.errors import printable
from probe_assets.report.gallery import PANEL_SIDE, Card, Gallery
from probe_assets.storage.results import ResultWriter

PICTURE = "picture.jpg"
_GAP, _LINE = 6, 16
_CAPTION_LENGTH = 27


def write_picture(result: ResultWriter, gallery: Gallery, most: int = 3) -> None:
    if gallery.cards:
        (result.folder / PICTURE).write_bytes(picture_of(gallery.cards[:most]))


def picture_of(cards: Sequence[Card]) -> bytes:
    font = ImageFont.truetype(Path(mpl.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 12)
    across, down = PANEL_SIDE + _GAP, PANEL_SIDE + 3 * _LINE + 3 * _GAP
    size = _GAP + across * max(len(card.panels) for card in cards), down * len(cards)
    sheet = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(sheet)
    for row, card in enumerate(cards):
        title = printable(" · ".join([*card.tags.values(), card.strength]))
        pen.text((_GAP, row * down + _GAP), title, "black", font)
        for column, panel in enumerate(card.panels):
            left, top = _GAP + column * across, row * down + _LINE + 2 * _GAP
            sheet.paste(Image.open(io.BytesIO(panel.jpeg)), (left, top))
            for line, text in enumerate((panel.title, printable(panel.caption))):
                place = left, top + PANEL_SIDE + 2 + line * _LINE
                pen.text(place, text[:_CAPTION_LENGTH], "#55606e", font)
    content = io.BytesIO()
    sheet.save(content, "JPEG", quality=88)
    return content.getvalue()
