"""Put stored perturbations, of any kind, in front of a model."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from probe_assets.catalogue.trial import Trial, reference_trial
from probe_assets.core.verdicts import Matches, Thresholds
from probe_assets.execution.rows import detections_near
from probe_assets.execution.unit import ImageUnderTest, Job, Row, Tables
from probe_assets.faults.protocol import Candidate
from probe_assets.faults.scenarios.geometry import moved_boxes
from probe_assets.faults.stored import load_candidate, runs_users_code

OUT_OF_SCOPE = "out_of_scope"


class Replay(NamedTuple):
    kind: str
    perturbation: str
    target: int | None = None
    """The object to give a verdict on, by its position in the label file."""


@dataclass(frozen=True)
class ReplayJob(Job):
    replays: tuple[Replay, ...]
    thresholds: Thresholds
    folder: Path = field(repr=False)

    def cost(self) -> int:
        return len(self.replays)

    def is_repeatable(self) -> bool:
        return not any(runs_users_code(one.perturbation) for one in self.replays)

    def run(self, tested: ImageUnderTest) -> Tables:
        candidates = [
            load_candidate(one.kind, one.perturbation, tested.sample.sha256, self.folder)
            for one in self.replays
        ]
        trials, clean = _trials(tested, candidates), Matches(tested.truth, tested.clean)
        job = replace(self, thresholds=self.thresholds.for_classes(tested.classes.names))
        rows = [
            job._outcome(tested, clean, trials[candidate], replay)
            for candidate, replay in zip(candidates, self.replays, strict=True)
        ]
        return {"replays": rows}

    def _outcome(self, tested: ImageUnderTest, clean: Matches, trial: Trial, replay: Replay) -> Row:
        matches, excused = trial.against(tested.truth)
        wrong = matches.are_wrong(self.thresholds) & ~excused
        outcome: Row = {
            "in_scope": len(tested.truth) > 0,
            "fails": bool(wrong.any()),
            "induced": bool((wrong & ~clean.are_wrong(self.thresholds)).any()),
            "replay_verdict": OUT_OF_SCOPE,
            "replay_clean_verdict": OUT_OF_SCOPE,
            "replay_detections": "[]",
        }
        for row in np.flatnonzero(tested.objects == replay.target):
            seen = detections_near(
                tested, trial.found, moved_boxes(tested.truth, trial.matrix)[row]
            )
            outcome["replay_verdict"] = str(matches.verdicts(self.thresholds)[row])
            outcome["replay_clean_verdict"] = str(clean.verdicts(self.thresholds)[row])
            outcome["replay_detections"] = json.dumps(seen)
        return outcome


def _trials(tested: ImageUnderTest, candidates: list[Candidate]) -> dict[Candidate, Trial]:
    """Each distinct one once. Those that leave most of the frame alone go as one batch."""
    distinct = dict.fromkeys(candidates)
    local = [one for one in distinct if all(fault.is_local for fault in one)]
    detected = tested.detect_painted(local) if local else []
    trials = {
        candidate: Trial(found, None, tested.image.shape[:2])
        for candidate, found in zip(local, detected, strict=True)
    }
    return trials | {one: reference_trial(tested, one) for one in distinct if one not in trials}
