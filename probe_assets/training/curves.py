"""A training's figures, epoch by epoch, and the epoch that they say to keep."""

from collections.abc import Sequence

import pandas as pd

from probe_assets.execution.unit import Row
from probe_assets.training.accuracy import MEASURES

_COLUMNS = {
    "epoch": "Int64",
    **dict.fromkeys(("box_loss", "class_loss"), "float64"),
    **dict.fromkeys(("right", "clean_change"), "Int64"),
    **dict.fromkeys(("clean_share", "clean_loss", *MEASURES, "hold_rate"), "float64"),
    "cases_right": "Int64",
}
NO_CURVES = f"{','.join(_COLUMNS)},kept\n"


def kept_row(curves: Sequence[Row]) -> Row:
    """The most robust epoch that loses no clean accuracy, or else the one that loses least.

    Field cases come before robustness, since someone asked for them. A tie goes to the later
    epoch, so with no validation the last is kept. Epoch 0 is the start, and is no candidate.
    """

    def merit(row: Row) -> tuple[float, ...]:
        others = (row.get(key, 0) for key in ("cases_right", "hold_rate", "right", "epoch"))
        return -row.get("clean_loss", 0), *others

    return max((row for row in curves if row["epoch"]), key=merit)


def curves_csv(curves: Sequence[Row], kept_epoch: int) -> str:
    table = pd.DataFrame(list(curves), columns=list(_COLUMNS)).astype(_COLUMNS)
    table["kept"] = table["epoch"] == kept_epoch
    return table.to_csv(index=False, float_format="%.4f", lineterminator="\n")


def describe_epoch(row: Row) -> str:
    text = f"box loss {row['box_loss']:.3f}, class loss {row['class_loss']:.3f}"
    if "parent_share" in row:
        text = f"averaged with {row['parent_share']:.0%} of the parent"
    if "right" in row:
        text += f"; on validation images, {row['right']} objects right"
    if "clean_change" in row:
        text += f" ({row['clean_change']:+d})"
    named = {"recall": "recall", "map50_95": "mAP50-95", "hold_rate": "hold rate"}
    shares = (f"{name} {row[key]:.3f}" for key, name in named.items() if row.get(key) is not None)
    return ", ".join([text, *shares])
