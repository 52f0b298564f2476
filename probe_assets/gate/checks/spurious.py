"""Detections of nothing on untouched images, empty frames included."""

import pandas as pd

from probe_assets.gate.check import Check
from probe_assets.gate.measuring import Measurements


def _pair(baseline: Measurements, candidate: Measurements) -> pd.DataFrame:
    def counts(name: str | None) -> pd.DataFrame:
        rows = baseline.images.assign(**{"class": name})
        for side, model in (("baseline", baseline), ("candidate", candidate)):
            found = model.spurious
            found = found if name is None else found[found["detected_class"] == name]
            rows[side] = rows["image"].map(found["image"].value_counts()).fillna(0)
        return rows

    return pd.concat(map(counts, [None, *baseline.classes]))


CHECK = Check(
    "mean count of spurious detections on a clean image",
    _pair,
    lambda model: model.spurious,
    failure_key="image",
    more_is_worse=True,
)
