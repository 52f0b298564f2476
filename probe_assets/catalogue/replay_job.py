"""Put stored perturbations, of any kind, in front of a model."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from probe_assets.catalogue.trial import Trial, reference_trial
from probe_assets.core.verdicts import Matches, Thresholds
from probe_assets.execution.rows import detections_near
from probe_assets.execution.unit import Job, Row, Subject, Tables
from probe_assets.faults.patch import candidate_from_json
from probe_assets.faults.scenarios.geometry import moved_boxes
from probe_assets.faults.scenarios.transformations import BUILT_IN, KIND, Scenario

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
        scenarios = (
            Scenario.from_json(one.perturbation) for one in self.replays if one.kind == KIND
        )
        return all(scenario.name in BUILT_IN for scenario in scenarios)

    def run(self, subject: Subject) -> Tables:
        patches = list(dict.fromkeys(one.perturbation for one in self.replays if one.kind != KIND))
        detected = subject.detect_painted([*map(candidate_from_json, patches)]) if patches else []
        trials = {
            perturbation: Trial(found, None, subject.image.shape[:2])
            for perturbation, found in zip(patches, detected, strict=True)
        }
        for one in self.replays:
            if one.perturbation not in trials:
                scenario = Scenario.from_json(one.perturbation)
                trials[one.perturbation] = reference_trial(subject, scenario, self.folder)
        clean = Matches(subject.truth, subject.clean)
        rows = [
            self._outcome(subject, clean, trials[one.perturbation], one) for one in self.replays
        ]
        return {"replays": rows}

    def _outcome(self, subject: Subject, clean: Matches, trial: Trial, replay: Replay) -> Row:
        matches, excused = trial.against(subject.truth)
        wrong = matches.are_wrong(self.thresholds) & ~excused
        outcome: Row = {
            "in_scope": len(subject.truth) > 0,
            "fails": bool(wrong.any()),
            "induced": bool((wrong & ~clean.are_wrong(self.thresholds)).any()),
            "replay_verdict": OUT_OF_SCOPE,
            "replay_clean_verdict": OUT_OF_SCOPE,
            "replay_detections": "[]",
        }
        for row in np.flatnonzero(subject.objects == replay.target):
            seen = detections_near(
                subject, trial.found, moved_boxes(subject.truth, trial.matrix)[row]
            )
            outcome["replay_verdict"] = str(matches.verdicts(self.thresholds)[row])
            outcome["replay_clean_verdict"] = str(clean.verdicts(self.thresholds)[row])
            outcome["replay_detections"] = json.dumps(seen)
        return outcome
