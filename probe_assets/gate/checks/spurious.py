"""False detections on untouched images, empty frames included."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from probe_assets.core.arrays import CLASS
from probe_assets.datasets.dataset import Sample
from probe_assets.gate.check import Check
from probe_assets.gate.comparison import Comparison, new_false_detections


def _pair(comparison: Comparison, _: Sequence[Sample]) -> pd.DataFrame:
    """Per labelled object, an empty frame counting as one. A class's are per object of its own."""
    names, rows = comparison.baseline.classes.names, list[tuple[object, ...]]()
    for old, new in zip(*comparison.predictions, strict=True):
        false = (image.false_detections(comparison.settings.verdicts) for image in (old, new))
        objects, was, now = (Counter(boxes[:, CLASS].tolist()) for boxes in (old.truth, *false))
        place = old.sample.name, old.sample.group
        rows.append((*place, None, max(objects.total(), 1), was.total(), now.total()))
        for one in filter(names.__contains__, objects + was + now):
            rows.append((*place, names[int(one)], objects[one], was[one], now[one]))
    columns = ["image", "group", "class", "weight", "baseline", "candidate"]
    return pd.DataFrame(rows, columns=columns)


def _failures(comparison: Comparison, _: Sequence[Sample]) -> pd.DataFrame:
    are_new = new_false_detections(*comparison.predictions, comparison.settings.verdicts)
    return comparison.clean[1].spurious[are_new]


CHECK = Check(
    "False detections",
    "count per labelled object, on clean images",
    images=lambda comparison: comparison.held_out,
    pair=_pair,
    failures=_failures,
    failure_key=("image",),
    is_sequential=False,
    more_is_worse=True,
)
