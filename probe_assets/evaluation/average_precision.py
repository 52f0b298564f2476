"""COCO's average precision, for many weightings of the images at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probe_assets.core.arrays import CLASS, CONFIDENCE, Detections, Floats, Integers, Truth
from probe_assets.evaluation.matching import IGNORED, NO_CROWDS, match

IOUS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
_CELLS_AT_ONCE = 2**21


class Ranking(NamedTuple):
    """One class's detections on all the images, surest first."""

    objects: Integers
    """How many each image has."""
    images: Integers
    """Each detection's."""
    confidences: Floats
    taken: Integers
    """Detections x IoUs, as `match` gives it."""

    def average_precisions(self, weights: Floats | None = None) -> Floats:
        """Weightings x IoUs. A row of `weights` counts each image; NaN where no object is left."""
        weights = np.ones((1, len(self.objects))) if weights is None else weights
        step = _CELLS_AT_ONCE // (len(self.images) + 1) + 1
        parts = (weights[start : start + step] for start in range(0, len(weights), step))
        return np.vstack([*map(self._average_precisions, parts)])

    def curve(self) -> tuple[Floats, Floats, Floats]:
        """Confidence, recall and precision after each detection, at the first IoU."""
        counted = self.taken[:, 0] != IGNORED
        found = (self.taken[counted, 0] >= 0).cumsum()
        claimed = np.arange(1, len(found) + 1)
        return self.confidences[counted], found / self.objects.sum(), found / claimed

    def _average_precisions(self, weights: Floats) -> Floats:
        objects, counts = weights @ self.objects, weights[:, self.images]
        precisions, claims = [], counts.cumsum(axis=1)
        for taken in self.taken.T:
            # The curve's corners are at its hits, which are few among faint detections.
            hits, ignored = np.flatnonzero(taken >= 0), np.flatnonzero(taken == IGNORED)
            excused = np.pad(counts[:, ignored].cumsum(axis=1), ((0, 0), (1, 0)))
            claimed = claims[:, hits] - excused[:, np.searchsorted(ignored, hits)]
            found = counts[:, hits].cumsum(axis=1)
            envelope = np.maximum.accumulate((found / np.maximum(claimed, 1))[:, ::-1], axis=1)
            reached = np.searchsorted(RECALLS, found / np.maximum(objects, 1)[:, None], "right")
            precisions.append((envelope[:, ::-1] * np.diff(reached, prepend=0)).sum(axis=1))
        return np.where(objects[:, None] > 0, np.column_stack(precisions) / len(RECALLS), np.nan)


def rank_by_class(
    truths: Sequence[Truth],
    detections: Sequence[Detections],
    crowds: Sequence[Truth] | None = None,
    ious: Floats = IOUS,
) -> dict[int, Ranking]:
    """Each argument has an entry for each image."""
    if not truths:
        return {}
    entries = zip(truths, detections, crowds or [NO_CROWDS] * len(truths), strict=True)
    taken = np.vstack([match(*entry, ious) for entry in entries])
    found, labelled = np.vstack(detections), np.vstack(truths)[:, CLASS]
    found_in, labelled_in = (
        np.repeat(np.arange(len(truths)), [*map(len, boxes)]) for boxes in (detections, truths)
    )
    order, rankings = np.argsort(-found[:, CONFIDENCE], kind="stable"), {}
    for class_id in np.union1d(labelled, found[found[:, CLASS] >= 0, CLASS]):
        own = order[found[order, CLASS] == class_id]
        objects = np.bincount(labelled_in[labelled == class_id], minlength=len(truths))
        rankings[int(class_id)] = Ranking(
            objects, found_in[own], found[own, CONFIDENCE], taken[own]
        )
    return rankings


def mean_average_precision(
    truths: Sequence[Truth], detections: Sequence[Detections], crowds: Sequence[Truth] | None = None
) -> tuple[float, float]:
    """mAP50 and mAP50-95, over the classes that have an object; NaN if none has."""
    rankings = rank_by_class(truths, detections, crowds).values()
    rows = [ranking.average_precisions()[0] for ranking in rankings if ranking.objects.any()]
    means = np.mean(rows or [[np.nan]], axis=0)
    return float(means[0]), float(means.mean())
