"""Confidence and localisation stability under patches that cause no failure."""

import numpy as np
import pandas as pd

from probe_assets.analysis.envelope import HOLDING
from probe_assets.core.phrases import percent
from probe_assets.settings.measuring import StabilitySettings
from probe_assets.storage.records import DataRecord, Finding, ModelRecord, Record, Result

LEVELS = ("minor", "small", "moderate", "large")


class Drifts(Record):
    """Moderate and large ones violate the relation."""

    minor: int
    small: int
    moderate: int
    large: int
    violation_rate: float | None

    @property
    def counts(self) -> tuple[int, ...]:
        return self.minor, self.small, self.moderate, self.large


class Stability(Record):
    total: int
    non_failing: int
    confidence: Drifts
    localization: Drifts

    @property
    def by_relation(self) -> dict[str, Drifts]:
        return {"confidence": self.confidence, "localization": self.localization}

    def finding(self) -> Finding:
        rates = [one.violation_rate for one in self.by_relation.values()]
        said = (
            f"Where an object survived a patch ({self.non_failing} of {self.total} times), its "
            f"confidence drifted too far in {percent(rates[0])} of cases, and its box in "
            f"{percent(rates[1])}."
        )
        if not self.non_failing:
            return Finding(tone="unknown", label="Nothing survived", sentence=said)
        if max(rate or 0 for rate in rates) > 1 - HOLDING:
            return Finding(tone="warning", label="Drifts under patches", sentence=said)
        return Finding(tone="good", label="Steady", sentence=said)


class StabilityResult(Result):
    kind: str = "stability"
    per_image: Stability
    per_object: Stability
    model: ModelRecord
    data: DataRecord

    def headline(self) -> list[str]:
        return [self.per_object.finding().sentence]

    def scores(self) -> dict[str, float | None]:
        drifts = self.per_object.by_relation
        return {f"{name}_violation_rate": one.violation_rate for name, one in drifts.items()}


def summarise_stability(rows: pd.DataFrame, settings: StabilitySettings) -> Stability:
    holding, limits = rows[~rows["fails"]], [settings.minor, settings.small, settings.moderate]

    def drifts(column: str) -> Drifts:
        counts = np.bincount(np.searchsorted(limits, holding[column]), minlength=len(LEVELS))
        rate = counts[2:].sum() / len(holding) if len(holding) else None
        return Drifts(**dict(zip(LEVELS, counts, strict=True)), violation_rate=rate)

    return Stability(
        total=len(rows),
        non_failing=len(holding),
        confidence=drifts("confidence_drift"),
        localization=drifts("localization_drift"),
    )
