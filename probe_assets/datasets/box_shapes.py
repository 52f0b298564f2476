"""Training boxes that are drawn unlike the held-out ones.

Boxing a rotated box again makes it squarer. A model then learns loose boxes, and the better it
learns them, the more held-out objects count as mislocalized.
"""

import numpy as np

from probe_assets.core.arrays import CLASS, Floats
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.problems import Problems

_FEWEST_BOXES = 30
_LARGEST_RATIO = 1.25


def unlike_box_shapes(dataset: Dataset) -> Problems:
    problems = Problems()
    sides = _boxes_in(dataset, "train"), _boxes_in(dataset, "val", "test")
    for class_id, name in dataset.names.items():
        of_class = [boxes[boxes[:, CLASS] == class_id] for boxes in sides]
        if min(map(len, of_class)) < _FEWEST_BOXES:
            continue
        trained, held_out = map(_squareness, of_class)
        if max(trained / held_out, held_out / trained) > _LARGEST_RATIO:
            cause = (
                f"the short side of a {name!r} box is typically {trained:.0%} of the long one in "
                f"training, but {held_out:.0%} when held out, so good boxes may seem mislocalized"
            )
            remedy = "If the export rotated or sheared its training images, export without that."
            problems.warn("box_shapes", dataset.root, cause, remedy)
    return problems


def _boxes_in(dataset: Dataset, *splits: str) -> Floats:
    truths = [sample.truth for sample in dataset.samples if sample.split in splits]
    return np.vstack([np.empty((0, 5)), *truths])


def _squareness(boxes: Floats) -> float:
    sizes = boxes[:, 2:4] - boxes[:, :2]
    return float(np.median(sizes.min(axis=1) / sizes.max(axis=1)))
