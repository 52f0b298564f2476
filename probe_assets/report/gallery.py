"""A table's failures as cards, the worst first, and as many of them drawn as will fit."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from probe_assets.analysis.ranking import mildness, near_copies, worst_first
from probe_assets.analysis.stored import Stored
from probe_assets.catalogue.reading import recorded_confidence
from probe_assets.core.arrays import Integers
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.faults.patch import PATCH
from probe_assets.report.cards import CLEAN, PANEL_SIDE, SURROUNDINGS, Card, make_card
from probe_assets.storage.records import Result

FEWEST_DRAWN, MOST_DRAWN, MOST_LISTED = 120, 1200, 10_000
_PANEL_PIXELS, _FRAME_PIXELS = 6e6, 3e8
"""In all: the first bounds the file's size, and the second the time spent painting faults."""
_NOT_FOR_SCRIPT = ("sentence", "is_labelled")


@dataclass(frozen=True)
class Gallery:
    cards: list[Card]
    unlisted: int = 0

    @property
    def filters(self) -> dict[str, list[str]]:
        """Only the tags that tell some cards apart."""
        names = dict.fromkeys(name for card in self.cards for name in card.tags)
        values = {name: {card.tags.get(name, "") for card in self.cards} for name in names}
        return {name: sorted(found - {""}) for name, found in values.items() if len(found) > 1}

    @property
    def has_faults(self) -> bool:
        return any(card.tags["fault"] != CLEAN for card in self.cards)

    @property
    def legend(self) -> str:
        said = "Orange is what the model found, with its confidence."
        if any(
            mark.kind == "label"
            for card in self.cards
            for panel in card.panels
            for mark in panel.marks
        ):
            is_labelled = all(card.is_labelled for card in self.cards)
            said += f" The dashed box is {'the label' if is_labelled else 'its box with no fault'}."
        if any(card.tags["fault"] == PATCH for card in self.cards):
            said += " A blue ring surrounds a patch: a soft spot of colour, in levels out of 255."
        return said

    @property
    def drawn(self) -> list[Card]:
        return [card for card in self.cards if card.panels]

    @property
    def views(self) -> set[str]:
        return {panel.view for card in self.cards for panel in card.panels}

    def leading(self, most: int) -> list[Card]:
        """The first that are drawn, and no two of them near-copies."""
        firsts: dict[object, Card] = {}
        for position, card in enumerate(self.drawn):
            firsts.setdefault(card.place or position, card)
        return [*firsts.values()][:most]

    def for_script(self) -> dict[str, Any]:
        """Each picture is there once, and panels give its position."""
        jpegs = dict.fromkeys(panel.jpeg for card in self.cards for panel in card.panels)
        positions = {jpeg: position for position, jpeg in enumerate(jpegs)}
        return {
            "pictures": [base64.b64encode(jpeg).decode() for jpeg in jpegs],
            "cards": [
                {name: value for name, value in vars(card).items() if name not in _NOT_FOR_SCRIPT}
                | {"panels": [[*p[:3], positions[p.jpeg], p.marks] for p in card.panels]}
                for card in self.cards
            ],
        }


def make_gallery(
    failures: pd.DataFrame,
    dataset: Dataset,
    shown_at: Thresholds,
    replay: Callable[[str], str],
) -> Gallery:
    """Only confident detections are drawn. `replay` gives an id's command."""
    if failures.empty:
        return Gallery([])
    failures, unlisted = worst_first(failures)[:MOST_LISTED], max(len(failures) - MOST_LISTED, 0)
    rows, places = failures.to_dict("records"), near_copies(failures)
    cards = [
        replace(
            make_card(row, None, shown_at),
            command=replay(row["id"]),
            mildness=order,
            place=f"{row['verdict'] == 'spurious':d}.{place}",
        )
        for row, place, order in zip(rows, places, mildness(failures).tolist(), strict=True)
    ]
    samples = {sample.sha256: sample for sample in dataset.samples}
    chosen = failures.iloc[_to_draw(failures, cards, samples)]
    for sha256, positions in chosen.groupby("image_sha256").groups.items():
        image = samples[str(sha256)].read_image()
        for at in positions:
            cards[at] = replace(cards[at], panels=make_card(rows[at], image, shown_at).panels)
    return Gallery(cards, unlisted)


def stored_gallery(result: Result, stored: Stored, failures: pd.DataFrame) -> Gallery:
    shown_at = recorded_confidence(result.settings)
    return make_gallery(failures, stored.dataset, shown_at, stored.commands.replay)


def _to_draw(failures: pd.DataFrame, cards: list[Card], samples: dict[str, Sample]) -> Integers:
    """Those that come first with no filter, under each fault, and under each choice of filters."""
    tags = pd.DataFrame([card.tags for card in cards]).fillna("")
    leads = ~pd.Series([card.place for card in cards]).duplicated()
    turns: list[pd.Series[Any]] = [
        (leads.cumsum() - 1).where(leads, np.inf) / 4,
        tags.groupby("fault").cumcount(),
        tags.groupby([*tags]).cumcount() * 4,
    ]
    order = np.argsort(np.min(turns, axis=0), kind="stable")[:MOST_DRAWN]
    wanted = failures.iloc[order]
    lengths = np.maximum(wanted["x2"] - wanted["x1"], wanted["y2"] - wanted["y1"])
    panels = np.minimum(SURROUNDINGS * np.asarray(lengths), PANEL_SIDE) ** 2
    frames = [samples[one].height * samples[one].width for one in wanted["image_sha256"]]
    fits = (np.cumsum(panels) <= _PANEL_PIXELS) & (np.cumsum(frames) <= _FRAME_PIXELS)
    return order[: max(int(fits.sum()), FEWEST_DRAWN)]
