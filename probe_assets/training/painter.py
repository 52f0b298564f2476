"""Turn a perturbation set into fresh training images, every time that one is loaded."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from probe_assets.core.arrays import Floats, Image
from probe_assets.core.patch import Patch, candidate_from_json, paint
from probe_assets.core.settings import PatchBounds
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.metamorphic.transformations import KIND, Scenario
from probe_assets.search.space import Space

_OWN_FAILURE_SHARE = 0.5
_OBJECT_SHARE = 0.7
_SCENARIO_SHARE = 0.2
_MOST_GROWTH = 3.0


class FailurePainter:
    """A fixed set of failures is soon learnt by heart, so each is moved, resized and lent out."""

    def __init__(
        self, failures: pd.DataFrame, bounds: PatchBounds, share: float, seed: int
    ) -> None:
        self._bounds, self._share, self._rng = bounds, share, np.random.default_rng(seed)
        self._scenarios: list[Scenario] = []
        self._all: list[tuple[Patch, Floats]] = []
        self._own: dict[tuple[str, int], list[tuple[Patch, Floats]]] = defaultdict(list)
        for failure in failures.to_dict("records"):
            if failure["kind"] == KIND:
                self._scenarios.append(Scenario.from_json(failure["perturbation"]))
                continue
            box = np.array([failure[edge] for edge in BOX_COLUMNS])
            found = [(patch, box) for patch in candidate_from_json(failure["perturbation"])]
            self._all += found
            self._own[failure["image_sha256"], failure["object"]] += found

    def __call__(self, sample: Sample, image: Image) -> Image:
        rng = self._rng
        if rng.random() >= self._share:
            return image
        if self._scenarios and rng.random() < _SCENARIO_SHARE:
            scenario = self._scenarios[rng.integers(len(self._scenarios))]
            afresh = replace(scenario, seed=int(rng.integers(2**31)))
            return afresh.apply(image, sample.sha256, Path.cwd())[0]
        result, zoom = image.copy(), image.shape[1] / sample.width
        for box, number in zip(sample.truth[:, :4], sample.objects.tolist(), strict=True):
            own = self._own.get((sample.sha256, number))
            choices = own if own and rng.random() < _OWN_FAILURE_SHARE else self._all
            if choices and rng.random() < _OBJECT_SHARE:
                paint(result, self._moved(*choices[rng.integers(len(choices))], box * zoom))
        return result

    def _moved(self, patch: Patch, source: Floats, target: Floats) -> Patch:
        """The smallest failure sits on the threshold; learning needs some beyond it too."""
        rng, size = self._rng, target[2:] - target[:2]
        place = (np.array([patch.cx, patch.cy]) - source[:2]) / (source[2:] - source[:2])
        cx, cy = target[:2] + (place + rng.normal(0, 0.15, 2)) * size
        zoom = np.sqrt(size.prod() / (source[2:] - source[:2]).prod())
        growth = _MOST_GROWTH ** rng.uniform(-0.1, 1)
        deltas = np.array([patch.delta_b, patch.delta_g, patch.delta_r]) * rng.uniform(0.8, 1.5, 3)
        blue, green, red = np.clip(deltas, -self._bounds.epsilon, self._bounds.epsilon)
        radius = patch.radius * zoom * growth
        return replace(patch, cx=cx, cy=cy, radius=radius, delta_b=blue, delta_g=green, delta_r=red)


class RandomPainter:
    """The control: as many patches on as many objects, drawn without looking at any model."""

    def __init__(self, bounds: PatchBounds, share: float, seed: int) -> None:
        self._bounds, self._share, self._rng = bounds, share, np.random.default_rng(seed)

    def __call__(self, sample: Sample, image: Image) -> Image:
        rng = self._rng
        if rng.random() >= self._share or not len(sample.truth):
            return image
        result, zoom = image.copy(), image.shape[1] / sample.width
        space = Space.around(sample, self._bounds)
        for box in sample.truth[rng.random(len(sample.truth)) < _OBJECT_SHARE, :4]:
            ((patch,),), (cx, cy) = space.uniform(rng, 1), rng.uniform(box[:2], box[2:]) * zoom
            paint(result, replace(patch, cx=cx, cy=cy, radius=patch.radius * zoom))
        return result
