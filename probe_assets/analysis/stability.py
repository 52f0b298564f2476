"""Confidence and localisation stability under patches that cause no failure."""

from typing import Any

import numpy as np
import pandas as pd

from probe_assets.settings.measuring import StabilitySettings

LEVELS = ("minor", "small", "moderate", "large")
RELATIONS = ("confidence", "localization")


def summarise_stability(rows: pd.DataFrame, settings: StabilitySettings) -> dict[str, Any]:
    """Moderate and large drifts violate the relation."""
    holding = rows[~rows["fails"]]
    limits = [settings.minor, settings.small, settings.moderate]
    summary: dict[str, Any] = {"total": len(rows), "non_failing": len(holding)}
    for relation in RELATIONS:
        counts = np.bincount(np.searchsorted(limits, holding[f"{relation}_drift"]), minlength=4)
        rate = float(counts[2:].sum() / len(holding)) if len(holding) else None
        summary[relation] = dict(zip(LEVELS, counts.tolist(), strict=True)) | {
            "violation_rate": rate
        }
    return summary
