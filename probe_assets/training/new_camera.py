"""What a retrain takes from a new camera: its look, and frames for the child to label itself."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from probe_assets.core.arrays import CLASS, CONFIDENCE, Detections
from probe_assets.core.boxes import pairwise_iou
from probe_assets.core.identity import digest
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.leaks import unrelated
from probe_assets.datasets.marks import marked_name
from probe_assets.datasets.splits import pick
from probe_assets.drift.reference import Reference
from probe_assets.drift.views import SECOND_VIEW, View, predict_in_view
from probe_assets.evaluation.predictions import Predictions, predict
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.unit import Row
from probe_assets.settings.root import Settings
from probe_assets.training.restyling import Colours, Restyler
from probe_assets.training.result import TO_LABEL
from probe_assets.training.training_set import TrainingSet

_LEARNT_FRAMES, _JUDGED_FRAMES, _FRAMES_TO_LABEL = 90, 30, 10
_SAME_OBJECT_IOU = 0.55
_FAINTEST_VOTE = 0.02
_FEWEST_BOXES = 10
"""Of a class, for a change in their number to mean anything."""
_COLLAPSE = 3
"""The factor by which a class's boxes must dwindle or multiply."""


@dataclass(frozen=True)
class NewCamera:
    engine: Engine
    parent: LoadedModel
    thresholds: Thresholds
    restyler: Restyler
    frames: Sequence[Sample]
    to_label: Sequence[Sample]
    """Frames that are never learnt from, so that their labels can prove the gain."""
    labelled: Sequence[Sample]
    """The old camera's, which show how many objects to expect."""

    @property
    def key(self) -> str:
        return digest([frame.sha256 for frame in self.frames], repr(self.restyler))

    def labelled_by(
        self, model: LoadedModel, classes: Collection[int], *, may_mirror: bool
    ) -> list[Sample]:
        """A frame in which it sees nothing is left out: it may be blind there, and stay so."""
        views = SECOND_VIEW, View(1, is_mirrored=True) if may_mirror else View(0.9)
        seen = [predict(self.engine, model, self.frames)]
        seen += [predict_in_view(self.engine, model, self.frames, view) for view in views]
        fused = [fuse(views) for views in zip(*(one.detections for one in seen), strict=True)]
        labelled = []
        for one in Predictions(self.frames, fused, model.classes).confident(self.thresholds):
            truth = np.delete(one.clean, CONFIDENCE, axis=1)
            if model.classes.is_agnostic:
                truth[:, CLASS] = min(classes)
            if len(truth := truth[np.isin(truth[:, CLASS], [*classes])]):
                labelled.append(replace(one.sample, truth=truth, objects=np.arange(len(truth))))
        return labelled

    def judge(self, model: LoadedModel) -> Row:
        """The figures of a `Checkpoint` that need no labels."""
        frames = self.frames[:_JUDGED_FRAMES]
        boxes = self._boxes(predict(self.engine, model, frames))
        return {
            "frame_boxes": sum(boxes.values()) / len(frames),
            "collapse": collapse(self._parents_boxes, boxes, self._expected_boxes),
        }

    def copy_frames_to_label(self, folder: Path) -> list[str]:
        """Their names keep them out of a later training."""
        for frame in self.to_label:
            file = folder / TO_LABEL / marked_name(frame.name, frame.sha256, held_out=True)
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(frame.read_bytes())
        return [frame.name for frame in self.to_label]

    @cached_property
    def _parents_boxes(self) -> dict[str, float]:
        return self._boxes(predict(self.engine, self.parent, self.frames[:_JUDGED_FRAMES]))

    @cached_property
    def _expected_boxes(self) -> dict[str, float]:
        truths = [sample.truth for sample in self.labelled]
        return self._count(truths, len(self.frames[:_JUDGED_FRAMES]) / len(truths))

    def _boxes(self, predictions: Predictions) -> dict[str, float]:
        return self._count(predictions.confident(self.thresholds).detections)

    def _count(self, boxes: Sequence[Detections], weight: float = 1) -> dict[str, float]:
        classes, found = self.parent.classes, np.vstack(boxes)[:, CLASS]
        if classes.is_agnostic:
            return {"any class": weight * len(found)}
        return {name: weight * (found == one).sum() for one, name in classes.names.items()}


def look_at_new_camera(
    engine: Engine,
    parent: LoadedModel,
    learnt: TrainingSet,
    settings: Settings,
    *,
    sets_aside: bool,
) -> NewCamera:
    seed, thresholds = settings.seed, settings.verdicts
    to_label = pick(learnt.frames, min(_FRAMES_TO_LABEL, len(learnt.frames) // 4), seed)
    rest = unrelated(learnt.frames, to_label)
    if not (sets_aside and rest):
        to_label, rest = [], learnt.frames
    frames = pick(rest, _LEARNT_FRAMES, seed)
    new = [*frames[:_JUDGED_FRAMES], *pick(learnt.cases, _JUDGED_FRAMES, seed)]
    old = pick(learnt.validation, _JUDGED_FRAMES, seed)
    old += pick(learnt.images, _JUDGED_FRAMES - len(old), seed)
    before, after = (predict(engine, parent, one).confident(thresholds) for one in (old, new))
    reference = Reference(before)
    restyler = Restyler(
        [Colours.of(sample.read_image()) for sample in dict.fromkeys([*new, *frames])],
        reference.explain_frames(after).causes,
        reference.measurer.long_side,
    )
    return NewCamera(engine, parent, thresholds, restyler, frames, to_label, learnt.images)


def fuse(views: Sequence[Detections]) -> Detections:
    """Each object's mean box, with its mean confidence over the views, seen there or not."""
    views = [found[found[:, CONFIDENCE] >= _FAINTEST_VOTE] for found in views]
    origins = np.repeat(range(len(views)), [*map(len, views)])
    order = np.argsort(-(found := np.vstack(views))[:, CONFIDENCE], kind="stable")
    found, origins, fused = found[order], origins[order], []
    while len(found):
        is_same = pairwise_iou(found[:1], found)[0] >= _SAME_OBJECT_IOU
        is_same &= found[:, CLASS] == found[0, CLASS]
        is_same[0] = True
        same, votes = found[is_same], np.zeros(len(views))
        np.maximum.at(votes, origins[is_same], same[:, CONFIDENCE])
        box = np.average(same[:, :4], axis=0, weights=same[:, CONFIDENCE])
        fused.append([*box, votes.mean(), same[0, CLASS]])
        found, origins = found[~is_same], origins[~is_same]
    return np.reshape(fused, (-1, 6))


def collapse(
    parents: dict[str, float], own: dict[str, float], expected: dict[str, float]
) -> str | None:
    """Boxes by class. Moving from the parent's count towards the old camera's is no collapse."""
    for name, before in parents.items():
        fewest, most = sorted((before, expected[name]))
        count = own.get(name, 0)
        has_dwindled = fewest >= _FEWEST_BOXES and count < fewest / _COLLAPSE
        if has_dwindled or count > _COLLAPSE * max(most, _FEWEST_BOXES):
            return f"it finds {count:.0f} boxes of {name} where its parent finds {before:.0f}"
    return None
