"""The held-out images, measured once, for any new frames to be compared with."""

from functools import cached_property

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.splits import pick
from probe_assets.drift.assessment import Observed
from probe_assets.drift.causes import Envelope, Explainer, Explanation
from probe_assets.drift.comparison import scene_means
from probe_assets.drift.measures import LOOKS, Measurer, known_mean
from probe_assets.drift.monitor import DOUBTFUL_SHARE, Profile, doubt_of
from probe_assets.drift.painting import WINDOWS, make_explainer
from probe_assets.drift.sequential import Calibration
from probe_assets.drift.views import predict_in_view, rate_boxes
from probe_assets.evaluation.predictions import Predictions
from probe_assets.execution.engine import Engine, LoadedModel


class Reference:
    """It is given only the confident detections, unless a method says otherwise."""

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

    def observe(
        self, engine: Engine, model: LoadedModel, plain: Predictions, thresholds: Thresholds
    ) -> Observed:
        """`plain` has the faint detections too. The model makes one more pass over each frame."""
        other = predict_in_view(engine, model, plain.samples)
        rated = [rate_boxes(*views, thresholds) for views in zip(plain, other, strict=True)]
        is_own = plain.samples is self.predictions.samples
        values = self.values if is_own else self.measure(plain.confident(thresholds))
        return Observed(plain.samples, values, rated, self.measurer)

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

    def calibration(self) -> Calibration:
        _, firsts = np.unique(self.predictions.groups, return_index=True)
        return Calibration.of(self.values[np.sort(firsts)], self.measurer.negligible)

    def profile(self, model: LoadedModel, thresholds: Thresholds) -> Profile:
        """For a monitor."""
        names = model.classes.names
        doubts = [*map(doubt_of, self.predictions.detections)]
        return Profile(
            {"name": model.model.name, "sha256": model.model.sha256},
            [
                (own, one, thresholds.confidence_of(names[one]))
                for own, one in model.classes.ids.items()
            ],
            self.measurer,
            self.calibration(),
            self.explainer,
            float(np.quantile(doubts, 1 - DOUBTFUL_SHARE, method="weibull")),
        )
