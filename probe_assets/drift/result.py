"""What `probe drift` concludes."""

from probe_assets.core.phrases import listed, percent, several, two_places
from probe_assets.drift.causes import Cause, Envelope
from probe_assets.storage.records import (
    DataRecord,
    Measure,
    ModelRecord,
    Record,
    Result,
    TextTable,
)

ANSWERS = {True: "yes", False: "no sign", None: "cannot tell"}
_MOSTLY = 0.5


class Shift(Record):
    """A measure that moved by more than chance allows."""

    measure: str
    class_name: str | None = None
    description: str
    deviations: float
    """How far, in standard deviations among the reference's scenes."""
    p_value: float
    """Adjusted for the number of measures."""


class Boxes(Record):
    """The model's confident boxes on one set of frames."""

    per_frame: Measure
    confidence: Measure
    side: Measure
    """The median, in the reference's pixels."""
    disagreement: Measure


class Reliability(Record):
    less_reliable: bool | None
    reference: Boxes
    new: Boxes


class FrameToLabel(Record):
    image: str
    """Its path from FRAMES."""
    held_out: bool
    """It was drawn at random, to measure a gain with. It must not be trained on."""
    sha256: str
    risk: float
    file: str
    """The untouched copy, from the result's folder."""


class DriftResult(Result):
    kind: str = "drift"
    model: ModelRecord
    data: DataRecord
    new_data: DataRecord | None = None
    classes: dict[int, str] = {}
    reference_images: int
    reference_scenes: int
    frames: int = 0
    scenes: int = 0
    drifted: bool | None = None
    looks_different: bool | None = None
    less_reliable: bool | None = None
    shifts: list[Shift] = []
    overall: Reliability | None = None
    by_class: dict[str, Reliability] = {}
    causes: list[Cause] = []
    unexplained: Measure = None
    """The share of the difference in looks that the causes leave."""
    remainder: list[str] = []
    """The largest changes that they leave."""
    envelope: Envelope = {}
    suspects: int = 0
    """How many boxes are probably wrong or missing."""
    to_label: list[FrameToLabel] = []

    def why(self) -> str:
        causes = "; ".join(
            one.description + " (outside the model's envelope)" * bool(one.outside_envelope)
            for one in self.causes
        )
        if not causes:
            seen = listed([*dict.fromkeys(one.description for one in self.shifts)][:3])
            return f"No camera fault explains the change: {seen}." if self.drifted else ""
        left = f"They leave {self.unexplained:.0%} of the change unexplained"
        left += f": {listed(self.remainder)}" * bool(self.remainder)
        is_most = (self.unexplained or 0) <= _MOSTLY
        return f"{'Likely' if is_most else 'Partial'} causes: {causes}. {left}."

    def headline(self) -> list[str]:
        lines = [*super().headline(), self.why()]
        if self.to_label:
            held_out = sum(one.held_out for one in self.to_label)
            lines += [
                f"Boxes that are probably wrong or missing: {self.suspects}.",
                f"Label {several(len(self.to_label) - held_out, 'frame')} to train on"
                + f", and {held_out} drawn at random to measure with" * bool(held_out)
                + ".",
            ]
        return [line for line in lines if line]

    def scores(self) -> dict[str, float | None]:
        if self.overall is None:
            return {}
        new = self.overall.new
        return {"disagreement": new.disagreement, "confidence": new.confidence}

    def table(self) -> TextTable | None:
        if not self.by_class:
            return None
        header = ["class", "less reliable", "confidence", "unsteady boxes", "boxes a frame", "side"]
        rows = [
            [
                name,
                ANSWERS[one.less_reliable],
                f"{two_places(one.reference.confidence)} → {two_places(one.new.confidence)}",
                f"{percent(one.reference.disagreement)} → {percent(one.new.disagreement)}",
                f"{two_places(one.reference.per_frame)} → {two_places(one.new.per_frame)}",
                f"{_pixels(one.reference.side)} → {_pixels(one.new.side)}",
            ]
            for name, one in self.by_class.items()
        ]
        return TextTable(header, rows)


def _pixels(side: float | None) -> str:
    return "n/a" if side is None else f"{side:.0f} px"
