"""The worst case under the patch."""

import pandas as pd

from probe_assets.faults.patch import PATCH
from probe_assets.gate.check import Check, overall_and_by_class, pair_values
from probe_assets.gate.measuring import Measurements


def _pair(baseline: Measurements, candidate: Measurements) -> pd.DataFrame:
    old, new = (model.searched[model.searched["fault"] == PATCH] for model in (baseline, candidate))
    return overall_and_by_class(pair_values(old, new, "robustness"))


CHECK = Check(
    "robustness score under a fresh search for patches",
    _pair,
    lambda model: model.failures,
    applies=lambda faults: faults.has_patch,
)
