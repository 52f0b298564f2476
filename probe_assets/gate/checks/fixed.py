"""Earlier failures that the baseline withstands."""

import pandas as pd

from probe_assets.core.verdicts import Verdict
from probe_assets.gate.check import Check, overall_and_by_class
from probe_assets.gate.measuring import Measurements


def _pair(baseline: Measurements, candidate: Measurements) -> pd.DataFrame:
    holds = candidate.replays["replay_verdict"] == Verdict.CORRECT
    rows = baseline.replays.assign(baseline=1.0, candidate=holds)
    return overall_and_by_class(rows[rows["replay_verdict"] == Verdict.CORRECT])


def _as_failures(model: Measurements) -> pd.DataFrame:
    rows = model.replays
    return rows.assign(verdict=rows["replay_verdict"], detections=rows["replay_detections"])


CHECK = Check("share of once-fixed failures that stay fixed", _pair, _as_failures, is_optional=True)
