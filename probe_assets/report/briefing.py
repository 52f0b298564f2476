"""What a page's first screen shows beside the result's finding and next steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from probe_assets.report.cards import Card, Panel
from probe_assets.report.gallery import Gallery


class Figure(NamedTuple):
    value: str
    name: str
    basis: str
    """What it was measured on, or how sure it is."""


@dataclass(frozen=True)
class Exhibit:
    """The pictures of the first screen."""

    title: str
    panels: Sequence[Panel]
    sentence: str
    image: str = ""
    legend: str = ""

    @classmethod
    def of(cls, card: Card | None, title: str = "The worst failure") -> "Exhibit | None":
        """Two of a failure's panels: old and new, or else clean and perturbed."""
        if card is None:
            return None
        panels = [panel for panel in card.panels if panel.view != "difference"][-2:]
        return cls(title, panels, card.sentence, card.image, Gallery([card]).legend)


def interval_basis(interval: Sequence[float] | None, form: str = ".2f") -> str:
    if interval is None:
        return "too few images for an interval"
    return f"95% interval {interval[0]:{form}} to {interval[1]:{form}}"
