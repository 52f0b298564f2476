"""One image as every review tool shows it: its labels, predictions and some fields."""

from collections.abc import Iterable
from dataclasses import dataclass, field

NOT_FOR_TRAINING = "not-for-training"
NUMBER_FIELDS = ("severity", "budget", "risk", "score")
PREDICTIONS = "predictions"


@dataclass(frozen=True)
class Box:
    class_name: str
    xyxy: tuple[float, ...]
    confidence: float | None = None
    failed: bool = False

    def shares_of(self, item: "Item") -> list[float]:
        """Left, top, width and height, as shares of the image."""
        x1, y1, x2, y2 = self.xyxy
        return [x1 / item.width, y1 / item.height, (x2 - x1) / item.width, (y2 - y1) / item.height]


@dataclass(frozen=True)
class Item:
    file_name: str
    width: int
    height: int
    for_training: bool
    caption: str
    fields: dict[str, str | float]
    labels: list[Box] | None
    """None if nobody has labelled it yet."""
    predictions: dict[str, list[Box]] = field(default_factory=dict)
    """An audit and a gate have two models' predictions."""

    @property
    def editable(self) -> list[Box]:
        """What a person starts from, in a tool that knows only one kind of box."""
        return self.predictions[PREDICTIONS] if self.labels is None else self.labels


def field_names(items: Iterable[Item]) -> list[str]:
    return list(dict.fromkeys(name for item in items for name in item.fields))
