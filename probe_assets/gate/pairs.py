"""What the gate compares: for each check, the baseline's and the candidate's values, paired."""

import pandas as pd

from probe_assets.gate.checks import CHECKS
from probe_assets.gate.measuring import Measurements

COLUMNS = ["check", "class", "fault", "image", "group", "object", "id", "baseline", "candidate"]
"""`class` and `fault` are missing in an overall check; `id` names the candidate's failure."""


def pair_measurements(baseline: Measurements, candidate: Measurements) -> pd.DataFrame:
    tables = [
        check.pair(baseline, candidate).assign(check=name).reindex(columns=COLUMNS)
        for name, check in CHECKS.items()
    ]
    return pd.concat(tables, ignore_index=True).astype({"baseline": float, "candidate": float})
