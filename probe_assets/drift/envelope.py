"""How much of each cause the model bears, measured on the labelled reference."""

from dataclasses import dataclass

import numpy as np

from probe_assets.core.arrays import Mask
from probe_assets.core.identity import rng_for
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.splits import pick
from probe_assets.drift.causes import SCALE, Envelope
from probe_assets.drift.measures import Measurer
from probe_assets.drift.painting import IN_PIXELS, ladders, paint
from probe_assets.drift.views import View
from probe_assets.evaluation.predictions import ImagePredictions, Predictions
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.unit import ImageUnderTest, Job, Tables, Unit

HOLDING = 0.95
_FEWEST_OBJECTS = round(1 / (1 - HOLDING))
_ENOUGH_OBJECTS, _FEWEST_IMAGES, _MOST_IMAGES = 100, 6, 16
_HALVINGS = (4, 2, 1)


@dataclass(frozen=True)
class HoldJob(Job):
    """How many of an image's firm objects stay right under each of some causes."""

    causes: tuple[tuple[str, float], ...]
    long_side: int
    thresholds: Thresholds

    def run(self, tested: ImageUnderTest) -> Tables:
        sample, image, rows = tested.sample, tested.image, []
        clean = ImagePredictions(sample, tested.clean, tested.classes)
        firm, size = _are_firm(clean, self.thresholds), (sample.height, sample.width)
        for name, amount in self.causes:
            counted = firm
            if name == SCALE:
                view = View(amount)
                found = view.to_frame(tested.detect([view.of(image)])[0], *size)
                counted = firm & view.shows(clean.truth, *size)
            else:
                own = amount * max(size) / self.long_side if name in IN_PIXELS else amount
                painted = paint(image, name, own, None, rng_for(sample.sha256, name))
                (found,) = tested.detect([painted])
            are_right = ImagePredictions(sample, found, tested.classes).are_right(self.thresholds)
            rows.append({"held": int((are_right & counted).sum()), "objects": int(counted.sum())})
        return {"holds": rows}

    def cost(self) -> int:
        return len(self.causes)


def measure_envelope(
    engine: Engine,
    model: LoadedModel,
    predictions: Predictions,
    measurer: Measurer,
    thresholds: Thresholds,
) -> Envelope:
    """Each ladder of amounts is bisected for the last rung at which 95% of firm objects hold."""
    if not (samples := _images_to_paint(predictions, thresholds)):
        return {}
    tried = ladders(measurer.side)
    reached = np.zeros(len(tried), int)
    for step in _HALVINGS:
        causes = tuple(
            (name, float(amounts[rung]))
            for (name, amounts), rung in zip(tried, reached + step, strict=True)
        )
        units = [Unit(one, HoldJob(causes, measurer.long_side, thresholds)) for one in samples]
        results = engine.run(model, units, "Measuring the envelope")
        held, objects = (
            np.sum([[row[key] for row in tables["holds"]] for tables in results], axis=0)
            for key in ("held", "objects")
        )
        reached += step * ((held >= HOLDING * objects) & (objects > 0))
    ends: dict[str, list[float]] = {}
    for (name, amounts), rung in zip(tried, reached, strict=True):
        ends.setdefault(name, []).extend(amounts[[0, rung]].round(3).tolist())
    return {name: (min(amounts) + 0.0, max(amounts) + 0.0) for name, amounts in ends.items()}


def _are_firm(image: ImagePredictions, thresholds: Thresholds) -> Mask:
    return image.are_right(thresholds) & ~image.are_borderline(thresholds)


def _images_to_paint(predictions: Predictions, thresholds: Thresholds) -> list[Sample]:
    """None, if one lost object would already be more than may be lost."""
    firm = {one.sample: int(_are_firm(one, thresholds).sum()) for one in predictions}
    samples = pick([one for one, count in firm.items() if count], _MOST_IMAGES, seed=0)
    totals = np.cumsum([firm[one] for one in samples])
    if not samples or totals[-1] < _FEWEST_OBJECTS:
        return []
    return samples[: max(int(np.searchsorted(totals, _ENOUGH_OBJECTS)) + 1, _FEWEST_IMAGES)]
