"""Mix violated metamorphic scenarios into training, as each image is loaded."""

from dataclasses import replace

import numpy as np
import pandas as pd

from probe_assets.catalogue.failure import faults_of
from probe_assets.core.arrays import Image
from probe_assets.datasets.dataset import Sample
from probe_assets.faults.scenarios.transformations import TRANSFORMATION, Scenario

_SHARE = 0.15


class ScenarioPainter:
    def __init__(self, failures: pd.DataFrame) -> None:
        violated = failures[failures["kind"] == TRANSFORMATION].to_dict("records")
        faults = (fault for row in violated for fault in faults_of(row))
        self._scenarios = [fault for fault in faults if isinstance(fault, Scenario)]

    def __call__(self, sample: Sample, image: Image, rng: np.random.Generator) -> Image:
        if not self._scenarios or rng.random() >= _SHARE:
            return image
        scenario = self._scenarios[rng.integers(len(self._scenarios))]
        afresh = replace(scenario, seed=int(rng.integers(2**31)), image_sha256=sample.sha256)
        return afresh.render(image)[0]
