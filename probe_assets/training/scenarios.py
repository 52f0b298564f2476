"""Mix violated metamorphic scenarios into training, as each image is loaded."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from probe_assets.core.arrays import Image
from probe_assets.datasets.dataset import Sample
from probe_assets.faults.scenarios.transformations import TRANSFORMATION, Scenario

_SHARE = 0.15


class ScenarioPainter:
    def __init__(self, failures: pd.DataFrame) -> None:
        violated = failures.loc[failures["kind"] == TRANSFORMATION, "perturbation"]
        self._scenarios = [Scenario.from_json(text) for text in violated]

    def __call__(self, sample: Sample, image: Image, rng: np.random.Generator) -> Image:
        if not self._scenarios or rng.random() >= _SHARE:
            return image
        scenario = self._scenarios[rng.integers(len(self._scenarios))]
        afresh = replace(scenario, seed=int(rng.integers(2**31)))
        return afresh.apply(image, sample.sha256, Path.cwd())[0]
