"""A model on one untouched image: each object's verdict, and detections of nothing."""

import json
from dataclasses import dataclass

from probe_assets.core.arrays import CLASS, CONFIDENCE, Floats
from probe_assets.core.identity import failure_id
from probe_assets.core.verdicts import SPURIOUS, Matches, Thresholds, spurious_among
from probe_assets.execution.rows import box_fields, detections_near, object_fields
from probe_assets.execution.unit import Job, Row, Subject, Tables
from probe_assets.faults.patch import candidate_to_json

_NO_PATCH = candidate_to_json(())


@dataclass(frozen=True)
class CleanJob(Job):
    """Rows have a catalogue's columns, with no patch, so that they replay like any failure."""

    thresholds: Thresholds

    def run(self, subject: Subject) -> Tables:
        verdicts = Matches(subject.truth, subject.clean).verdicts(self.thresholds)
        labelled = subject.clean[subject.clean[:, CLASS] >= 0]
        return {
            "objects": [
                object_fields(subject, row)
                | _finding(subject, subject.truth[row], verdict)
                | {"labelled": True}
                for row, verdict in enumerate(verdicts)
            ],
            "spurious": [
                box_fields(found)
                | _finding(subject, found, SPURIOUS)
                | {
                    "detected_class": subject.classes.names[int(found[CLASS])],
                    "confidence": found[CONFIDENCE],
                }
                for found in spurious_among(labelled, subject.sample.truth, self.thresholds)
            ],
        }


def _finding(subject: Subject, box: Floats, verdict: str) -> Row:
    seen = json.dumps(detections_near(subject, subject.clean, box))
    return {
        "id": failure_id(subject.sample.sha256, box[:4], verdict, _NO_PATCH),
        "kind": "patches",
        "perturbation": _NO_PATCH,
        "verdict": str(verdict),
        "budget": 0.0,
        "detections": seen,
        "clean_detections": seen,
    }
