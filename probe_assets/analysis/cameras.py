"""Two models' clean accuracy on the images of one camera."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import computed_field

from probe_assets.core.paths import shown_path
from probe_assets.core.phrases import several, two_places, with_interval
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.dataset import Sample
from probe_assets.detectors.model import Model
from probe_assets.evaluation.accuracy import (
    Accuracy,
    AccuracyChange,
    accuracy_change,
    measure_accuracy,
)
from probe_assets.evaluation.predictions import predict
from probe_assets.execution.engine import Engine
from probe_assets.storage.records import Record


class CameraChange(Record):
    data: list[str]
    images: int
    old: Accuracy
    new: Accuracy
    change: AccuracyChange

    @computed_field  # type: ignore[prop-decorator]
    @property
    def finding(self) -> str:
        return self.change.direction

    @property
    def outcome(self) -> str:
        """The rest of a sentence that begins with where it was measured."""
        images = several(self.images, "held-out image")
        if self.change.map50_95 is None:
            counts = f"{self.old.false_detections} to {self.new.false_detections}"
            return f"false detections go from {counts} on {images} with no object."
        change = with_interval(self.change.map50_95, self.change.map50_95_interval, "+.2f")
        scores = f"{two_places(self.old.map50_95)} to {two_places(self.new.map50_95)}"
        return f"mAP50-95 goes from {scores} on {images}, a change of {change}.{self.change.caveat}"


def compare_on_camera(
    engine: Engine,
    models: Sequence[Model],
    thresholds: Thresholds,
    data: Sequence[Path],
    names: Mapping[int, str],
    samples: Sequence[Sample],
) -> CameraChange:
    """`models` are the old and the new one, with their faint detections."""
    old, new = (predict(engine, engine.load(model, dict(names)), samples) for model in models)
    return CameraChange(
        data=[*map(shown_path, data)],
        images=len(samples),
        old=measure_accuracy(old, thresholds, intervals=False),
        new=measure_accuracy(new, thresholds, intervals=False),
        change=accuracy_change(old, new, thresholds),
    )
