"""What a model gets wrong with no fault at all."""

from typing import NamedTuple

import pandas as pd

from probe_assets.catalogue.columns import FAILURES, SPURIOUS, gather
from probe_assets.catalogue.failure import failure_row
from probe_assets.core import verdicts
from probe_assets.core.arrays import CLASS, CONFIDENCE, Floats
from probe_assets.core.verdicts import Thresholds, Verdict
from probe_assets.evaluation.predictions import ImagePredictions, Predictions
from probe_assets.execution.rows import object_fields
from probe_assets.execution.unit import Row, Tables

_WORST_FIRST = (Verdict.MISSED, Verdict.MISCLASSIFIED, Verdict.AMBIGUOUS, Verdict.MISLOCALIZED)


class CleanTables(NamedTuple):
    """Rows have a catalogue's columns, with no fault, so that they replay like any failure."""

    objects: pd.DataFrame
    """Every object, with its verdict."""
    spurious: pd.DataFrame
    """The false detections."""

    @property
    def wrong(self) -> pd.DataFrame:
        """The objects that are not correct, the worst kind first."""
        parts = (self.objects[self.objects["verdict"] == verdict] for verdict in _WORST_FIRST)
        return pd.concat(parts, ignore_index=True).drop(columns="is_found")


def clean_tables(predictions: Predictions, thresholds: Thresholds) -> CleanTables:
    rows = [_rows(image, thresholds) for image in predictions]
    return CleanTables(
        gather(
            predictions.samples,
            rows,
            "objects",
            {**FAILURES, "is_found": "bool", "borderline": "bool"},
        ),
        gather(predictions.samples, rows, "spurious", SPURIOUS),
    )


def _rows(image: ImagePredictions, thresholds: Thresholds) -> Tables:
    are_found, are_borderline = image.are_found(thresholds), image.are_borderline(thresholds)
    return {
        "objects": [
            object_fields(image, row)
            | _finding(image, image.truth[row], verdict)
            | {"labelled": True, "is_found": are_found[row], "borderline": are_borderline[row]}
            for row, verdict in enumerate(image.verdicts(thresholds))
        ],
        "spurious": [
            _finding(image, found, verdicts.SPURIOUS)
            | {
                "detected_class": image.classes.names[int(found[CLASS])],
                "confidence": found[CONFIDENCE],
            }
            for found in image.false_detections(thresholds)
        ],
    }


def _finding(image: ImagePredictions, box: Floats, verdict: str) -> Row:
    return failure_row(image, box, verdict, (), image.clean) | {"budget": 0.0}
