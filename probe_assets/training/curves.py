"""A training's figures, checkpoint by checkpoint, and the checkpoint that they say to keep."""

import math
from collections.abc import Iterable, Sequence

import pandas as pd

from probe_assets.storage.records import Measure, Record
from probe_assets.training.effort import Recipe


class Checkpoint(Record):
    """Epoch 0 is the start. A figure that was not measured is None."""

    epoch: int = 0
    parent_share: float | None = None
    """Where it is an average of that epoch's weights with the start's."""
    batch: int | None = None
    box_loss: Measure = None
    class_loss: Measure = None
    right: int | None = None
    clean_change: int | None = None
    clean_share: Measure = None
    clean_loss: float = 0
    precision: Measure = None
    recall: Measure = None
    map50: Measure = None
    map50_95: Measure = None
    false_rate: Measure = None
    hold_rate: Measure = None
    cases_right: int | None = None
    case_objects_right: int | None = None
    frame_boxes: Measure = None
    """Confident boxes per frame of the new camera."""
    collapse: str | None = None
    """What shows that it has gone wrong on those frames."""

    @property
    def is_sound(self) -> bool:
        return not (self.clean_loss or self.collapse)

    def describe(self) -> str:
        parts = [f"averaged with {self.parent_share:.0%} of the start"] if self.parent_share else []
        shares = {
            "box loss": self.box_loss,
            "class loss": self.class_loss,
            "validation mAP50-95": self.map50_95,
            "hold rate": self.hold_rate,
            "boxes per new frame": self.frame_boxes,
        }
        parts += [f"{name} {value:.3f}" for name, value in shares.items() if value is not None]
        if self.right is not None:
            change = "" if self.clean_change is None else f" ({self.clean_change:+d})"
            parts.append(f"{self.right} objects right{change}")
        return ", ".join(filter(None, [*parts, self.collapse]))


_AS_GOOD_ON_CASES = 0.97
_NO_CURVE = ("parent_share", "batch", "collapse")
_COLUMNS = [name for name in Checkpoint.model_fields if name not in _NO_CURVE]
NO_CURVES = f"{','.join(_COLUMNS)},kept\n"


def best_of(checkpoints: Iterable[Checkpoint], recipe: Recipe) -> Checkpoint:
    """Of the sound ones, the best on the new camera, or else the most robust.

    In adapting, a lead of a few of the cases' objects is chance, and frames cannot say which is
    best at all. So it is then the latest, whose learning rate has settled.
    Where none is sound, it is the one that loses least. With no validation the last is kept.
    """
    trained = [one for one in checkpoints if one.epoch]
    most = max((one.case_objects_right or 0 for one in trained if one.is_sound), default=math.inf)

    def merit(one: Checkpoint) -> tuple[float, ...]:
        soundness = not one.collapse, -one.clean_loss
        learnt = min(one.case_objects_right or 0, _AS_GOOD_ON_CASES * most)
        on_the_new_camera = learnt, one.epoch if recipe == "adapt" else 0
        on_the_old = min(one.clean_change or 0, 0), one.hold_rate or 0, one.right or 0
        return *soundness, *on_the_new_camera, *on_the_old, one.epoch

    return max(trained, key=merit)


def curves_csv(curves: Sequence[Checkpoint], kept: Checkpoint) -> str:
    """The kept epoch has the figures of the weights that were kept, which may be an average."""
    own = {kept.epoch: kept.model_dump(exclude_none=True)}
    rows = [one.model_dump() | own.get(one.epoch, {}) for one in curves]
    table = pd.DataFrame(rows, dtype=object)[_COLUMNS]
    table = table.convert_dtypes().assign(kept=table["epoch"] == kept.epoch)
    return table.to_csv(index=False, float_format="%.4f", lineterminator="\n")
