"""One stored failure, put before a model again through the reference pass."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from probe_assets.catalogue.replay_job import OUT_OF_SCOPE
from probe_assets.catalogue.trial import Trial, reference_trial
from probe_assets.core.arrays import CLASS, CONFIDENCE, Truth
from probe_assets.core.boxes import pairwise_iou
from probe_assets.core.text_files import name_key
from probe_assets.core.verdicts import SAME_PLACE_IOU, SPURIOUS, Thresholds, Verdict
from probe_assets.evaluation.matching import are_false
from probe_assets.execution.rows import detections_near
from probe_assets.execution.unit import ImageUnderTest, Job, Tables
from probe_assets.faults.scenarios.geometry import moved_boxes
from probe_assets.faults.stored import load_candidate


@dataclass(frozen=True)
class SingleReplayJob(Job):
    """It brings its own box, so it also serves for failures that have no label."""

    kind: str
    perturbation: str
    xyxy: tuple[float, ...]
    class_name: str
    is_spurious: bool
    thresholds: Thresholds
    folder: Path = field(repr=False)
    own_labels_from: float | None = None
    """Where a search had no labels, the confidence from which a clean detection stood for one."""

    def is_repeatable(self) -> bool:
        return False

    def run(self, tested: ImageUnderTest) -> Tables:
        known = {name_key(tested.classes.names[i]): i for i in tested.classes.known}
        class_id = known.get(name_key(self.class_name))
        truth = np.array([[*self.xyxy, np.nan if class_id is None else class_id]])
        candidate = load_candidate(self.kind, self.perturbation, tested.sample.sha256, self.folder)
        trials = {
            "clean_": Trial(tested.clean, None, tested.image.shape[:2]),
            "": reference_trial(tested, candidate),
        }
        row, thresholds = {}, self.thresholds.for_classes(tested.classes.names)
        for prefix, trial in trials.items():
            seen = detections_near(tested, trial.found, moved_boxes(truth, trial.matrix)[0])
            row[f"{prefix}detections"] = json.dumps(seen)
            row[f"{prefix}verdict"] = self._verdict(tested, trial, truth, thresholds)
        return {"outcomes": [row]}

    def _verdict(
        self, tested: ImageUnderTest, trial: Trial, truth: Truth, thresholds: Thresholds
    ) -> str:
        if np.isnan(truth[0, CLASS]):
            return OUT_OF_SCOPE
        if not self.is_spurious:
            return str(trial.against(truth)[0].verdicts(thresholds)[0])
        # A duplicate lies on an object, whose own detection must not pass for it.
        labels = tested.truth
        if not len(tested.sample.truth) and self.own_labels_from:
            sure = tested.clean[tested.clean[:, CONFIDENCE] >= self.own_labels_from]
            labels = np.delete(sure, CONFIDENCE, axis=1)
        found = trial.found[thresholds.are_confident(trial.found)]
        false = found[are_false(labels, found, tested.sample.crowds)]
        return (
            SPURIOUS
            if (pairwise_iou(false, truth) > SAME_PLACE_IOU).any()
            else Verdict.CORRECT.value
        )
