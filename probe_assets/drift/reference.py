"""The held-out images, measured once, for any new frames to be compared with."""

from functools import cached_property

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.splits import pick
from probe_assets.drift.causes import Envelope, Explainer, Explanation
from probe_assets.drift.comparison import scene_means
from probe_assets.drift.measures import LOOKS, MEANINGS, Measurer, known_mean
from probe_assets.drift.monitor import Profile, doubt_of
from probe_assets.drift.painting import WINDOWS, make_explainer
from probe_assets.drift.sequential import Calibration
from probe_assets.evaluation.predictions import Predictions
from probe_assets.execution.engine import LoadedModel

DOUBTFUL_SHARE = 0.05


class Reference:
    """Predictions hold only confident detections, here and in every method."""

    def __init__(self, predictions: Predictions) -> None:
        long_sides = [max(one.height, one.width) for one in predictions.samples]
        self.predictions = predictions
        self.measurer = Measurer.of(long_sides, predictions.detections)
        self.envelope: Envelope = {}
        self.values = self.measure(predictions)
        self.scenes = scene_means(self.values, predictions.groups)

    def measure(self, frames: Predictions) -> Floats:
        """Frames x the measurer's columns."""
        return np.array(
            [self.measurer.measure(one.sample.read_image(), one.clean) for one in frames]
        )

    @cached_property
    def explainer(self) -> Explainer:
        some = self.predictions.on(pick(self.predictions.samples, WINDOWS, seed=0))
        windows = [self.measurer.window(one.sample.read_image(), one.clean) for one in some]
        return make_explainer(self.measurer, windows, self.scenes, self.envelope)

    def explain(self, scenes: Floats) -> Explanation:
        """`scenes` are the new ones' mean measures."""
        before, after = (known_mean(one[:, : len(LOOKS)]) for one in (self.scenes, scenes))
        return self.explainer.explain(after - before, len(scenes))

    def explain_frames(self, frames: Predictions) -> Explanation:
        return self.explain(scene_means(self.measure(frames), frames.groups))

    def profile(self, model: LoadedModel, thresholds: Thresholds) -> Profile:
        """For a monitor."""
        _, firsts = np.unique(self.predictions.groups, return_index=True)
        columns, names = self.measurer.columns, model.classes.names
        negligible = np.array([MEANINGS[column.measure].negligible for column in columns])
        doubts = [*map(doubt_of, self.predictions.detections)]
        return Profile(
            {"name": model.model.name, "sha256": model.model.sha256},
            [
                (own, one, thresholds.confidence_of(names[one]))
                for own, one in model.classes.ids.items()
            ],
            self.measurer,
            Calibration.of(self.values[np.sort(firsts)], negligible),
            self.explainer,
            float(np.quantile(doubts, 1 - DOUBTFUL_SHARE, method="weibull")),
        )
