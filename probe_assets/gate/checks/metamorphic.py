"""Detections that survive rotation, blur and weather."""

import pandas as pd

from probe_assets.analysis.metamorphic import share_kept, share_matching
from probe_assets.gate.check import Check
from probe_assets.gate.measuring import Measurements


def _pair(baseline: Measurements, candidate: Measurements) -> pd.DataFrame:
    """Only where both detect something when clean, or a blind model would look robust."""
    if baseline.kept.empty or candidate.kept.empty:
        return pd.DataFrame()
    views = (
        [share_matching(model.trials) for model in (baseline, candidate)],
        [share_kept(model.kept, ["image", "group", "class"]) for model in (baseline, candidate)],
    )
    return pd.concat(
        pd.concat(sides, axis=1, keys=["baseline", "candidate"]).dropna().reset_index()
        for sides in views
    )


CHECK = Check(
    "share of transformed images that match",
    _pair,
    lambda model: model.violations,
    failure_key="image",
)
