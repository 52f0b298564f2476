"""Errors by kind, as TIDE (Bolya et al., 2020) splits them, and the confusion of classes."""

from collections import Counter
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from probe_assets.core.arrays import CLASS, CONFIDENCE, Detections, Floats, Truth
from probe_assets.core.boxes import pairwise_iou
from probe_assets.core.verdicts import Thresholds
from probe_assets.evaluation.average_precision import IOUS, Ranking, rank_by_class
from probe_assets.evaluation.intervals import image_weights, interval_of, not_negative
from probe_assets.evaluation.matching import FALSE, MATCH_IOU, same_class
from probe_assets.evaluation.predictions import ImagePredictions, Predictions
from probe_assets.storage.records import Interval, Measure, Record

_BACKGROUND_IOU = 0.1


class ErrorKind(StrEnum):
    WRONG_CLASS = "wrong_class"
    LOOSE_BOX = "loose_box"
    BOTH = "both"
    DUPLICATE = "duplicate"
    BACKGROUND = "background"
    MISSED = "missed"


class Error(NamedTuple):
    kind: ErrorKind
    detection: int | None
    """A row of the image's detections; None for a missed object."""
    label: int | None
    """The row of its `truth` that is missed, or that mending this detection would find."""


class ErrorCost(Record):
    count: int
    """Among the confident detections."""
    map50_cost: Measure
    """What mAP50 would gain if these alone were mended, the faint ones included."""
    map50_cost_interval: Interval


class Confusion(Record):
    classes: list[str]
    counts: list[list[int]]
    """Labelled x detected classes. The last row and the last column stand for nothing."""


def find_errors(image: ImagePredictions) -> list[Error]:
    """Each false detection, surest first, and then the objects that none of them accounts for."""
    false = np.flatnonzero(image.taken == FALSE)
    false = false[np.argsort(-image.clean[false, CONFIDENCE], kind="stable")]
    overlaps = pairwise_iou(image.clean[false], image.truth)
    own = overlaps * same_class(image.clean[false, None], image.truth)
    other = overlaps - own
    best_own, best_other = own.max(axis=1, initial=0), other.max(axis=1, initial=0)
    rules = {
        ErrorKind.LOOSE_BOX: (best_own >= _BACKGROUND_IOU) & (best_own < MATCH_IOU),
        ErrorKind.WRONG_CLASS: best_other >= MATCH_IOU,
        ErrorKind.DUPLICATE: best_own >= MATCH_IOU,
        ErrorKind.BOTH: best_other > _BACKGROUND_IOU,
    }
    kinds = map(ErrorKind, np.select([*rules.values()], [*rules], ErrorKind.BACKGROUND.value))
    aimed_at = {ErrorKind.LOOSE_BOX: own, ErrorKind.WRONG_CLASS: other}
    errors, unfound = [], set(range(len(image.truth))).difference(image.taken.tolist())
    for position, kind in enumerate(kinds):
        label = int(aimed_at[kind][position].argmax()) if kind in aimed_at else None
        errors.append(Error(kind, int(false[position]), label if label in unfound else None))
        unfound -= {label}
    return [*errors, *(Error(ErrorKind.MISSED, None, label) for label in sorted(unfound))]


def error_costs(predictions: Predictions, thresholds: Thresholds) -> dict[ErrorKind, ErrorCost]:
    confident = predictions.confident(thresholds)
    counts = Counter(error.kind for image in confident for error in find_errors(image))
    errors, weights = [*map(find_errors, predictions)], image_weights(predictions.groups)
    crowds = [sample.crowds for sample in predictions.samples]
    ids = [class_id for class_id, one in predictions.rankings.items() if one.objects.any()]

    def precisions(kind: ErrorKind | None) -> Floats:
        mended = (_mended(*pair, kind) for pair in zip(predictions, errors, strict=True))
        truths, detections = zip(*mended, strict=True)
        return _ap50(rank_by_class(truths, detections, crowds, IOUS[:1]), ids, weights)

    before, costs = precisions(None), {}
    for kind in ErrorKind:
        # A class whose objects were all missed has none left to miss.
        gains = np.nan_to_num(precisions(kind), nan=1) - before
        with np.errstate(invalid="ignore"):
            cost = np.nansum(gains, axis=0) / np.isfinite(gains).sum(axis=0)
        costs[kind] = ErrorCost(
            count=counts[kind],
            map50_cost=cost[0],
            map50_cost_interval=not_negative(interval_of(cost, len(set(predictions.groups)))),
        )
    return costs


def confusion(predictions: Predictions, thresholds: Thresholds) -> Confusion:
    """An object that is only loosely boxed is not found, and its box is a detection of nothing."""
    places = {class_id: place for place, class_id in enumerate(predictions.rankings)}
    counts, nothing = np.zeros((len(places) + 1,) * 2, dtype=int), len(places)
    for image in predictions.confident(thresholds):
        taken, found_as = image.taken.copy(), np.full(len(image.truth), nothing)
        for kind, detection, label in find_errors(image):
            if kind is ErrorKind.WRONG_CLASS and label is not None:
                taken[detection] = label
        for label, class_id in zip(taken, image.clean[:, CLASS], strict=True):
            if label >= 0:
                found_as[label] = places[class_id]
            elif label == FALSE:
                counts[nothing, places[class_id]] += 1
        for class_id, place in zip(image.truth[:, CLASS], found_as, strict=True):
            counts[places[class_id], place] += 1
    names = [predictions.classes.names[class_id] for class_id in places]
    return Confusion(classes=names, counts=counts.tolist())


def _mended(
    image: ImagePredictions, errors: list[Error], kind: ErrorKind | None
) -> tuple[Truth, Detections]:
    """A detection moves onto the object that it was aimed at, or goes; a missed object goes."""
    detections = image.clean.copy()
    labels_kept, detections_kept = np.ones(len(image.truth), bool), np.ones(len(detections), bool)
    for _, detection, label in (error for error in errors if error.kind is kind):
        if detection is None:
            labels_kept[label] = False
        elif label is None:
            detections_kept[detection] = False
        else:
            detections[detection, [0, 1, 2, 3, CLASS]] = image.truth[label]
    return image.truth[labels_kept], detections[detections_kept]


def _ap50(rankings: dict[int, Ranking], ids: list[int], weights: Floats) -> Floats:
    """Classes x weightings."""
    precisions = np.full((len(ids), len(weights)), np.nan)
    for row, class_id in enumerate(ids):
        if class_id in rankings:
            precisions[row] = rankings[class_id].average_precisions(weights)[:, 0]
    return precisions
