"""A page's first screen: the verdict, a few figures, the worst failure and what to do next."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from probe_assets.analysis.ranking import NamedFailure
from probe_assets.report.cards import Card, Panel
from probe_assets.report.gallery import Gallery

Tone = Literal["good", "warning", "bad", "unknown"]
STEPS = 3


class Finding(NamedTuple):
    tone: Tone
    label: str
    sentence: str


class Figure(NamedTuple):
    value: str
    name: str
    basis: str
    """What it was measured on, or how sure it is."""


class Step(NamedTuple):
    title: str
    evidence: str
    command: str
    section: str = ""
    """The title of the section that shows the evidence."""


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

    @classmethod
    def named(cls, failure: NamedFailure | None, galleries: Iterable[Gallery]) -> "Exhibit | None":
        cards = (card for gallery in galleries for card in gallery.drawn)
        return cls.of(next((card for card in cards if failure and card.id == failure.id), None))


@dataclass(frozen=True)
class Briefing:
    finding: Finding
    figures: Sequence[Figure]
    worst: Card | None
    steps: Sequence[Step]
    worst_title: str = "The worst failure"


def first_steps(candidates: Iterable[Step | None]) -> list[Step]:
    """Of those that apply, in their order, and no command twice."""
    by_command: dict[str, Step] = {}
    for step in filter(None, candidates):
        by_command.setdefault(step.command, step)
    return [*by_command.values()][:STEPS]


def interval_basis(interval: Sequence[float] | None, form: str = ".2f") -> str:
    if interval is None:
        return "too few images for an interval"
    return f"95% interval {interval[0]:{form}} to {interval[1]:{form}}"
