"""A model on one untouched image: each object's verdict, and detections of nothing."""

from dataclasses import dataclass

from probe_assets.catalogue.failure import failure_row
from probe_assets.core.arrays import CLASS, CONFIDENCE, Floats
from probe_assets.core.verdicts import SPURIOUS, Matches, Thresholds, spurious_among
from probe_assets.execution.rows import object_fields
from probe_assets.execution.unit import Job, Row, Subject, Tables
from probe_assets.search.evaluator import Evaluator


@dataclass(frozen=True)
class CleanJob(Job):
    """Rows have a catalogue's columns, with no fault, so that they replay like any failure."""

    thresholds: Thresholds

    def run(self, subject: Subject) -> Tables:
        matches = Matches(subject.truth, subject.clean)
        verdicts, are_found = matches.verdicts(self.thresholds), matches.are_found(self.thresholds)
        checkable = subject.checkable(subject.clean)
        return {
            "objects": [
                object_fields(subject, row)
                | _finding(subject, subject.truth[row], verdict)
                | {"labelled": True, "is_found": bool(are_found[row])}
                for row, verdict in enumerate(verdicts)
            ],
            "spurious": [
                _finding(subject, found, SPURIOUS)
                | {
                    "detected_class": subject.classes.names[int(found[CLASS])],
                    "confidence": found[CONFIDENCE],
                }
                for found in spurious_among(checkable, subject.sample.truth, self.thresholds)
            ],
        }


def clean_objects(evaluator: Evaluator) -> list[Row]:
    """A search's `objects`, before anything has broken them."""
    clean, thresholds = evaluator.clean, evaluator.thresholds
    confidence, iou = clean.matches.best_of_same_class()
    is_firm = clean.matches.are_decisive(thresholds, thresholds.borderline)
    return [
        object_fields(evaluator.subject, row)
        | {
            "clean_verdict": str(verdict),
            "clean_confidence": confidence[row],
            "clean_iou": iou[row],
            "borderline": not is_firm[row],
        }
        for row, verdict in enumerate(clean.verdicts)
    ]


def _finding(subject: Subject, box: Floats, verdict: str) -> Row:
    return failure_row(subject, box, verdict, (), subject.clean) | {"budget": 0.0}
