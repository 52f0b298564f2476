"""Put stored perturbations, of any kind, in front of a model."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from probe_assets.catalogue.trial import Trial, reference_trial
from probe_assets.core.arrays import CONFIDENCE, Truth
from probe_assets.core.boxes import pairwise_iou
from probe_assets.core.text_files import name_key
from probe_assets.core.verdicts import SAME_PLACE_IOU, SPURIOUS, Thresholds, Verdict
from probe_assets.evaluation.matching import are_false
from probe_assets.execution.rows import detections_near
from probe_assets.execution.unit import ImageUnderTest, Job, Row, Tables
from probe_assets.faults.protocol import Candidate
from probe_assets.faults.scenarios.geometry import moved_boxes
from probe_assets.faults.stored import load_candidate, runs_users_code

OUT_OF_SCOPE = "out_of_scope"


class Target(NamedTuple):
    """What to give a verdict on. It brings its own box, so it needs no label."""

    xyxy: tuple[float, ...]
    class_name: str
    is_spurious: bool


class Replay(NamedTuple):
    kind: str
    perturbation: str
    target: Target | None
    """Without one, the image's labelled objects are judged together."""


@dataclass(frozen=True)
class ReplayJob(Job):
    replays: tuple[Replay, ...]
    thresholds: Thresholds
    folder: Path = field(repr=False)
    own_labels_from: float | None = None
    """Where a search had no labels, the confidence from which a clean detection stood for one."""

    def cost(self) -> int:
        return len(self.replays)

    def is_repeatable(self) -> bool:
        return not any(runs_users_code(one.perturbation) for one in self.replays)

    def run(self, tested: ImageUnderTest) -> Tables:
        candidates = [
            load_candidate(one.kind, one.perturbation, tested.sample.sha256, self.folder)
            for one in self.replays
        ]
        trials = _trials(tested, candidates)
        clean = Trial(tested.clean, None, tested.image.shape[:2])
        thresholds, rows = self.thresholds.for_classes(tested.classes.names), []
        for candidate, (_, _, target) in zip(candidates, self.replays, strict=True):
            if target is None:
                rows.append(_on_all_objects(tested.truth, clean, trials[candidate], thresholds))
                continue
            row: Row = {}
            for name, trial in (("replay_clean", clean), ("replay", trials[candidate])):
                box = moved_boxes(np.array([target.xyxy]), trial.matrix)[0]
                row[f"{name}_detections"] = json.dumps(detections_near(tested, trial.found, box))
                row[f"{name}_verdict"] = str(self._verdict(tested, trial, target, thresholds))
            rows.append(row)
        return {"replays": rows}

    def _verdict(
        self, tested: ImageUnderTest, trial: Trial, target: Target, thresholds: Thresholds
    ) -> str:
        known = {name_key(tested.classes.names[i]): i for i in tested.classes.known}
        if (class_id := known.get(name_key(target.class_name))) is None:
            return OUT_OF_SCOPE
        box = np.array([[*target.xyxy, class_id]])
        if not target.is_spurious:
            return trial.against(box)[0].verdicts(thresholds)[0]
        # A duplicate lies on an object, whose own detection must not pass for it.
        labels = tested.truth
        if not len(tested.sample.truth) and self.own_labels_from:
            sure = tested.clean[tested.clean[:, CONFIDENCE] >= self.own_labels_from]
            labels = np.delete(sure, CONFIDENCE, axis=1)
        found = trial.found[thresholds.are_confident(trial.found)]
        false = found[are_false(labels, found, tested.sample.crowds)]
        return SPURIOUS if (pairwise_iou(false, box) > SAME_PLACE_IOU).any() else Verdict.CORRECT


def _on_all_objects(truth: Truth, clean: Trial, trial: Trial, thresholds: Thresholds) -> Row:
    matches, excused = trial.against(truth)
    wrong = matches.are_wrong(thresholds) & ~excused
    induced = wrong & ~clean.against(truth)[0].are_wrong(thresholds)
    return {"in_scope": len(truth) > 0, "fails": bool(wrong.any()), "induced": bool(induced.any())}


def _trials(tested: ImageUnderTest, candidates: Iterable[Candidate]) -> dict[Candidate, Trial]:
    """Each distinct one once. Several that leave most of the frame alone go as one batch."""
    distinct = dict.fromkeys(candidates)
    local = [one for one in distinct if all(fault.is_local for fault in one)]
    batch = zip(local, tested.detect_painted(local), strict=True) if len(local) > 1 else ()
    trials = {one: Trial(found, None, tested.image.shape[:2]) for one, found in batch}
    return trials | {one: reference_trial(tested, one) for one in distinct if one not in trials}
