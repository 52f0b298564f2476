"""The usual case under everyday faults. Both models meet the same draws."""

import pandas as pd

from probe_assets.catalogue.columns import FAULT_KEY
from probe_assets.faults.patch import PATCH
from probe_assets.gate.check import Check, overall_and_by_class, pair_values
from probe_assets.gate.measuring import Measurements


def _pair(baseline: Measurements, candidate: Measurements) -> pd.DataFrame:
    """Also by fault, or a loss under one would vanish in the mean of fourteen."""
    old, new = (model.searched[model.searched["fault"] != PATCH] for model in (baseline, candidate))
    rows = pair_values(old, new, "hold_rate", FAULT_KEY)
    return pd.concat([overall_and_by_class(rows), rows])


CHECK = Check(
    "share of objects that are right under random everyday faults",
    _pair,
    lambda model: model.failures,
    applies=lambda faults: bool(faults.everyday),
)
