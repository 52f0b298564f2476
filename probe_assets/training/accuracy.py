"""Precision, recall and average precision on clean images, as COCO defines them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from probe_assets.core.arrays import ANY_CLASS, CLASS, CONFIDENCE, Detections, Floats, Integers
from probe_assets.core.boxes import areas, pairwise_iou, pairwise_shared_area
from probe_assets.detectors.class_map import ClassMap
from probe_assets.execution.unit import ImageUnderTest, Job, Row, Tables

MEASURES = ("precision", "recall", "map50", "map50_95")
_IOUS = np.linspace(0.5, 0.95, 10)
_RECALLS = np.linspace(0, 1, 101)
_HIT, _FALSE_ALARM, _IN_CROWD = 1, 0, -1


@dataclass(frozen=True)
class AccuracyJob(Job):
    def run(self, tested: ImageUnderTest) -> Tables:
        return {"ranked": ranked_detections(tested)}


def ranked_detections(tested: ImageUnderTest) -> list[Row]:
    """For each of the dataset's classes on the image: its detections, and how each one fared."""
    truth, found = tested.truth.copy(), tested.clean[tested.clean[:, CLASS] >= 0]
    if tested.classes.is_agnostic:
        truth[:, CLASS] = ANY_CLASS
    found = found[np.argsort(-found[:, CONFIDENCE], kind="stable")]
    rows = []
    for class_id in np.union1d(truth[:, CLASS], found[:, CLASS]):
        boxes, own = truth[truth[:, CLASS] == class_id], found[found[:, CLASS] == class_id]
        rows.append(
            {
                "class": int(class_id),
                "objects": len(boxes),
                "confidences": own[:, CONFIDENCE].tolist(),
                "outcomes": _outcomes(boxes, own, tested.sample.crowds).tolist(),
            }
        )
    return rows


def summarise_accuracy(
    results: Sequence[Tables], classes: ClassMap, confidence: float
) -> dict[str, Any]:
    """Precision and recall pool the classes; mAP is the mean of those that have an object."""
    rows = defaultdict(list)
    for row in (row for tables in results for row in tables["ranked"]):
        rows[row["class"]].append(row)
    by_class, total = {}, Counter[str]()
    for class_id in sorted(rows):
        own = rows[class_id]
        objects = sum(row["objects"] for row in own)
        confidences = np.concatenate([row["confidences"] for row in own])
        outcomes = np.reshape([one for row in own for one in row["outcomes"]], (-1, len(_IOUS)))
        confident = outcomes[confidences >= confidence, 0]
        counts = Counter(
            objects=objects,
            hits=int((confident == _HIT).sum()),
            claims=int((confident != _IN_CROWD).sum()),
        )
        total.update(counts)
        ranked = outcomes[np.argsort(-confidences, kind="stable")]
        precisions = [_average_precision(one, objects) for one in ranked.T] if objects else []
        by_class[classes.names[class_id]] = _shares(counts) | {
            "map50": _mean(precisions[:1]),
            "map50_95": _mean(precisions),
        }
    scored: list[dict[str, Any]] = [one for one in by_class.values() if one["objects"]]
    means = {key: _mean([one[key] for one in scored]) for key in ("map50", "map50_95")}
    return _shares(total) | means | {"by_class": by_class}


def _outcomes(boxes: Floats, ranked: Detections, crowds: Floats) -> Integers:
    """A row for each detection and a column for each IoU. The surer detection chooses first."""
    shared = pairwise_shared_area(ranked, crowds).max(axis=1, initial=0)
    in_crowd = shared / np.maximum(areas(ranked), 1e-9)
    outcomes = np.where(in_crowd[:, None] >= _IOUS, _IN_CROWD, _FALSE_ALARM)
    overlaps = pairwise_iou(ranked, boxes)
    free = np.ones((len(_IOUS), len(boxes)), dtype=bool)
    for row in np.flatnonzero(overlaps.max(axis=1, initial=0) >= _IOUS[0]):
        offered = overlaps[row] * free
        hits = offered.max(axis=1) >= _IOUS
        free[hits, offered.argmax(axis=1)[hits]] = False
        outcomes[row, hits] = _HIT
    return outcomes


def _average_precision(outcomes: Integers, objects: int) -> float:
    """The precision envelope's mean at 101 recalls."""
    hits = (outcomes[outcomes != _IN_CROWD] == _HIT).cumsum()
    precision = np.append(hits / np.arange(1, len(hits) + 1), 0)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return float(envelope[np.searchsorted(hits / objects, _RECALLS)].mean())


def _shares(counts: Counter[str]) -> dict[str, Any]:
    return {
        "objects": counts["objects"],
        "precision": counts["hits"] / counts["claims"] if counts["claims"] else None,
        "recall": counts["hits"] / counts["objects"] if counts["objects"] else None,
    }


def _mean(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if values else None
