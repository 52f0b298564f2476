"""Objects that are right on untouched images."""

import pandas as pd

from probe_assets.core.verdicts import Verdict
from probe_assets.gate.check import Check, overall_and_by_class, pair_values
from probe_assets.gate.measuring import Measurements


def _pair(baseline: Measurements, candidate: Measurements) -> pd.DataFrame:
    old, new = (
        model.clean.assign(is_right=(model.clean["verdict"] == Verdict.CORRECT).astype(float))
        for model in (baseline, candidate)
    )
    return overall_and_by_class(pair_values(old, new, "is_right"))


CHECK = Check("share of objects that are right on clean images", _pair, lambda model: model.clean)
