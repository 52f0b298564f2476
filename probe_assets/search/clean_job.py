"""A model on one untouched image: each object's verdict, and detections of nothing."""

from dataclasses import dataclass

from probe_assets.catalogue.failure import failure_row
from probe_assets.core.arrays import CLASS, CONFIDENCE, Floats
from probe_assets.core.verdicts import SPURIOUS, Matches, Thresholds, spurious_among
from probe_assets.execution.rows import object_fields
from probe_assets.execution.unit import ImageUnderTest, Job, Row, Tables
from probe_assets.search.evaluator import Evaluator


@dataclass(frozen=True)
class CleanJob(Job):
    """Rows have a catalogue's columns, with no fault, so that they replay like any failure."""

    thresholds: Thresholds

    def run(self, tested: ImageUnderTest) -> Tables:
        matches = Matches(tested.truth, tested.clean)
        verdicts, are_found = matches.verdicts(self.thresholds), matches.are_found(self.thresholds)
        checkable = tested.checkable(tested.clean)
        return {
            "objects": [
                object_fields(tested, row)
                | _finding(tested, tested.truth[row], verdict)
                | {"labelled": True, "is_found": bool(are_found[row])}
                for row, verdict in enumerate(verdicts)
            ],
            "spurious": [
                _finding(tested, found, SPURIOUS)
                | {
                    "detected_class": tested.classes.names[int(found[CLASS])],
                    "confidence": found[CONFIDENCE],
                }
                for found in spurious_among(checkable, tested.sample.truth, self.thresholds)
            ],
        }


def clean_objects(evaluator: Evaluator) -> list[Row]:
    """A search's `objects`, before anything has broken them."""
    clean, thresholds = evaluator.clean, evaluator.thresholds
    confidence, iou = clean.matches.best_of_same_class()
    is_firm = clean.matches.are_decisive(thresholds, thresholds.borderline)
    return [
        object_fields(evaluator.tested, row)
        | {
            "clean_verdict": str(verdict),
            "clean_confidence": confidence[row],
            "clean_iou": iou[row],
            "borderline": not is_firm[row],
        }
        for row, verdict in enumerate(clean.verdicts)
    ]


def _finding(tested: ImageUnderTest, box: Floats, verdict: str) -> Row:
    return failure_row(tested, box, verdict, (), tested.clean) | {"budget": 0.0}
