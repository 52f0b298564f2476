"""Detections of nothing on untouched images, empty frames included."""

from collections.abc import Sequence

import pandas as pd

from probe_assets.datasets.dataset import Sample
from probe_assets.gate.check import Check
from probe_assets.gate.comparison import Comparison


def _pair(comparison: Comparison, samples: Sequence[Sample]) -> pd.DataFrame:
    images = pd.DataFrame([(s.name, s.group) for s in samples], columns=["image", "group"])

    def counts(name: str | None) -> pd.DataFrame:
        rows = images.assign(**{"class": name})
        for side, (_, found) in zip(("baseline", "candidate"), comparison.clean, strict=True):
            found = found if name is None else found[found["detected_class"] == name]
            rows[side] = rows["image"].map(found["image"].value_counts()).fillna(0)
        return rows

    names = comparison.baseline.classes.names
    return pd.concat(map(counts, [None, *(names[one] for one in names if one >= 0)]))


CHECK = Check(
    "Spurious detections",
    "mean count per clean image",
    images=lambda comparison: comparison.held_out,
    pair=_pair,
    failures=lambda comparison, _: comparison.clean[1].spurious,
    failure_key=("image",),
    is_sequential=False,
    more_is_worse=True,
)
