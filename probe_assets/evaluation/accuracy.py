"""Precision, recall, mAP and false detections, each with its interval by scene."""

from dataclasses import replace
from typing import Any

import numpy as np

from probe_assets.core.arrays import ANY_CLASS, CLASS, Floats
from probe_assets.core.phrases import with_interval
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.marks import was_prelabelled
from probe_assets.evaluation.average_precision import IOUS
from probe_assets.evaluation.intervals import direction_of, image_weights, interval_of, not_negative
from probe_assets.evaluation.predictions import ImagePredictions, Predictions
from probe_assets.settings.model import ModelSettings
from probe_assets.storage.records import Interval, Measure, Record

MEASURES = ("precision", "recall", "map50", "map50_95")
_FIGURES = (*MEASURES, "false_rate")
_MAP_FLOOR = 0.001
_OBJECTS, _FALSE = 0, 2
_FEW_PRELABELS, _ROUNDING = 0.1, 0.51


class Figures(Record):
    """Precision, recall and false detections count confident detections, at an IoU of 0.5."""

    objects: int
    precision: Measure
    recall: Measure
    map50: Measure
    map50_95: Measure
    false_rate: Measure = None
    """False detections per labelled object of any class, an empty frame counting as one."""
    false_detections: int | None = None
    precision_interval: Interval = None
    recall_interval: Interval = None
    map50_interval: Interval = None
    map50_95_interval: Interval = None
    false_rate_interval: Interval = None


class Accuracy(Figures):
    """The classes are pooled, except in mAP, which is the mean of those that have an object."""

    by_class: dict[str, Figures]


class AccuracyChange(Accuracy):
    """Each figure is the new model's less the old one's, and `objects` is still their count."""

    has_old_models_boxes: bool = False
    """Among the labels, as pre-labels that were kept. They flatter it at a high IoU."""

    @property
    def direction(self) -> str:
        interval = self.map50_interval if self.has_old_models_boxes else self.map50_95_interval
        return direction_of(interval)

    @property
    def caveat(self) -> str:
        """To follow a sentence about mAP50-95."""
        if not self.has_old_models_boxes:
            return ""
        return (
            " The labels keep boxes of the old model, which flatter it, so mAP50 decides: "
            f"{with_interval(self.map50 or 0, self.map50_interval, '+z.2f')}."
        )


def with_faint_detections(settings: ModelSettings) -> ModelSettings:
    """mAP is quoted with the faintest detections in, unless the user has chosen a floor."""
    if settings.confidence_floor != ModelSettings().confidence_floor:
        return settings
    return settings.model_copy(update={"confidence_floor": _MAP_FLOOR})


def measure_accuracy(
    predictions: Predictions, thresholds: Thresholds, *, intervals: bool = True
) -> Accuracy:
    predictions = as_the_model_counts(predictions)
    ids = list(predictions.rankings)
    weights = image_weights(predictions.groups) if intervals else np.ones((1, len(predictions)))
    counts = _counts(predictions, thresholds, ids)
    figures = _figures(predictions, counts, ids, weights)
    return Accuracy(**_fields(predictions, ids, counts.sum(axis=1), figures, are_shares=True))


def accuracy_change(old: Predictions, new: Predictions, thresholds: Thresholds) -> AccuracyChange:
    """On the same images, with paired intervals. It is of the classes that both models know."""
    old, new = map(as_the_model_counts, (old, new))
    known = set(old.classes.known) & set(new.classes.known)
    ids = sorted(known & {*old.rankings, *new.rankings})
    weights = image_weights(new.groups)
    before, after = (_counts(one, thresholds, ids) for one in (old, new))
    figures = _figures(new, after, ids, weights) - _figures(old, before, ids, weights)
    totals = after.sum(axis=1)
    totals[_FALSE] -= before[_FALSE].sum(axis=0)
    kept = sum(_kept_prelabels(image, thresholds) for image in old)
    return AccuracyChange(
        **_fields(new, ids, totals, figures, are_shares=False),
        has_old_models_boxes=kept > _FEW_PRELABELS * totals[_OBJECTS].sum(),
    )


def as_the_model_counts(predictions: Predictions) -> Predictions:
    """For a model that tells no classes apart, all the objects are of its one class."""
    if not predictions.classes.is_agnostic:
        return predictions
    return predictions.on(
        replace(sample, truth=np.insert(sample.truth[:, :4], 4, ANY_CLASS, axis=1))
        for sample in predictions.samples
    )


def _kept_prelabels(image: ImagePredictions, thresholds: Thresholds) -> int:
    """Labels of a frame that went out with pre-labels, which are still its boxes to a pixel."""
    if not was_prelabelled(image.sample):
        return 0
    gaps = np.abs(image.truth[:, None, :4] - image.confident(thresholds)[:, :4]).max(axis=2)
    return int((gaps <= _ROUNDING).any(axis=1).sum())


def _counts(predictions: Predictions, thresholds: Thresholds, ids: list[int]) -> Floats:
    """Objects, those found and false detections, each as images x classes."""
    counts = np.zeros((3, len(predictions), len(ids)))
    for row, image in enumerate(predictions):
        found, false = image.truth[image.are_found(thresholds)], image.false_detections(thresholds)
        for kind, boxes in enumerate((image.truth, found, false)):
            counts[kind, row] = (boxes[:, CLASS, None] == ids).sum(axis=0)
    return counts


def _figures(predictions: Predictions, counts: Floats, ids: list[int], weights: Floats) -> Floats:
    """`_FIGURES` x weightings x classes, with all the classes together as the last."""
    precisions = np.full((len(weights), len(ids), len(IOUS)), np.nan)
    for column, class_id in enumerate(ids):
        if class_id in predictions.rankings:
            precisions[:, column] = predictions.rankings[class_id].average_precisions(weights)
    objects, found, false = weights @ np.dstack([counts, counts.sum(axis=2)])
    chances = weights @ np.maximum(counts[_OBJECTS].sum(axis=1, keepdims=True), 1)
    with np.errstate(invalid="ignore"):
        mean = np.nansum(precisions, axis=1) / np.isfinite(precisions).sum(axis=1)
        precisions = np.hstack([precisions, mean[:, None]])
        shares = found / (found + false), found / objects
    return np.stack([*shares, precisions[..., 0], precisions.mean(axis=2), false / chances])


def _fields(
    predictions: Predictions, ids: list[int], totals: Floats, figures: Floats, *, are_shares: bool
) -> dict[str, Any]:
    groups = len(set(predictions.groups))

    def fields(counts: Floats, resampled: Floats) -> dict[str, Any]:
        objects, found, false = counts
        sizes = dict.fromkeys(MEASURES, objects) | {"precision": found + false}
        own = {"objects": objects, "false_detections": false}
        for name, values in zip(_FIGURES, resampled, strict=True):
            interval = interval_of(values, groups, share_of=are_shares * sizes.get(name, 0))
            own[name] = values[0]
            own[f"{name}_interval"] = not_negative(interval) if are_shares else interval
        return own

    by_class = {
        predictions.classes.names[one]: Figures(**fields(totals[:, column], figures[..., column]))
        for column, one in enumerate(ids)
    }
    return fields(totals.sum(axis=1), figures[..., -1]) | {"by_class": by_class}
