"""The gate's decision. A check fails when its whole interval lies beyond its tolerance."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from probe_assets.faults.registry import ChosenFaults
from probe_assets.gate.checks import CHECKS
from probe_assets.settings.measuring import GateSettings
from probe_assets.settings.waivers import Waiver

PASSED, FAILED, INCONCLUSIVE = "passed", "failed", "inconclusive"
WARNING, TOO_RARE, NOT_APPLICABLE = "warning", "too_rare", "not_applicable"
PARTS = ["class", "fault"]
_PATCH_ONLY = ChosenFaults()

Outcome = dict[str, Any]


def without_waived(
    pairs: pd.DataFrame, waivers: Sequence[Waiver]
) -> tuple[pd.DataFrame, list[int]]:
    """The pairs that are left, and how many overall pairs each waiver covers."""
    covered = [waiver.covers(pairs) for waiver in waivers]
    counts = [int((rows & pairs[PARTS].isna().all(axis=1)).sum()) for rows in covered]
    return (pairs[~np.any(covered, axis=0)] if covered else pairs), counts


def losses(pairs: pd.DataFrame) -> "pd.Series[float]":
    is_reversed = pairs["check"].isin([name for name in CHECKS if CHECKS[name].more_is_worse])
    return (pairs["baseline"] - pairs["candidate"]) * np.where(is_reversed, -1, 1)


def rows_of(pairs: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """The pairs behind one check: overall, for one class, or under one fault."""
    chosen = pairs["check"] == outcome["check"]
    for part in PARTS:
        chosen &= pairs[part].isna() if outcome[part] is None else pairs[part] == outcome[part]
    return pd.DataFrame(pairs[chosen])


def judge_checks(
    pairs: pd.DataFrame, settings: GateSettings, faults: ChosenFaults = _PATCH_ONLY
) -> list[Outcome]:
    """Each check overall and in parts. Those that can fail share the chance of a false alarm."""
    labels = []
    for check in (name for name in CHECKS if CHECKS[name].applies(faults)):
        overall, rows = {"check": check} | dict.fromkeys(PARTS), pairs[pairs["check"] == check]
        labels.append(overall)
        labels += [overall | {part: v} for part in PARTS for v in sorted(set(rows[part].dropna()))]
    parts = [(label, rows_of(pairs, label)) for label in labels]
    testable = sum(rows["group"].nunique() >= settings.fewest_groups for _, rows in parts)
    alpha = settings.false_alarms / max(testable, 1)
    return [_outcome(*part, alpha, settings) for part in parts]


def verdict_of(outcomes: Sequence[Outcome]) -> str:
    statuses = {outcome["status"] for outcome in outcomes}
    return next((status for status in (FAILED, INCONCLUSIVE) if status in statuses), PASSED)


def _outcome(label: Outcome, rows: pd.DataFrame, alpha: float, settings: GateSettings) -> Outcome:
    check, is_overall = label["check"], all(label[part] is None for part in PARTS)
    tolerance, groups = getattr(settings.tolerances, check), rows["group"].nunique()
    loss = losses(rows)
    outcome: Outcome = {
        **label,
        "pairs": len(rows),
        "groups": groups,
        "baseline": rows["baseline"].mean(),
        "candidate": rows["candidate"].mean(),
        "loss": loss.mean(),
        "loss_interval": None,
        "tolerance": tolerance,
        "smallest_visible_loss": None,
    }
    if groups < settings.fewest_groups:
        if rows.empty and CHECKS[check].is_optional:
            return outcome | {"status": NOT_APPLICABLE}
        if is_overall and not CHECKS[check].is_optional:
            return outcome | {"status": INCONCLUSIVE}
        return outcome | {"status": WARNING if loss.mean() > tolerance else TOO_RARE}

    # Student's t on whole groups: a percentile bootstrap is too narrow this far into the tail.
    residuals = (loss - loss.mean()).groupby(rows["group"].to_numpy()).sum()
    variance = groups / (groups - 1) * (residuals**2).sum() / len(rows) ** 2
    quantile = stats.t.isf(alpha, groups - 1)
    reach = quantile * np.sqrt(variance)
    visible = _smallest_visible(tolerance, variance, quantile, len(rows))
    return outcome | {
        "loss_interval": [loss.mean() - reach, loss.mean() + reach],
        "smallest_visible_loss": visible if CHECKS[check].more_is_worse else min(visible, 1.0),
        "status": FAILED if loss.mean() - reach > tolerance + 1e-12 else PASSED,
    }


def _smallest_visible(tolerance: float, variance: float, quantile: float, pairs: int) -> float:
    """The loss that would fail half the time, if it struck pairs at random.

    It brings noise of its own, so two equal models do not make the gate look sharper than it is.
    """
    loss = tolerance + quantile * np.sqrt(variance + 0.25 / pairs)
    for _ in range(50):
        struck = min(loss, 0.5)
        loss = tolerance + quantile * np.sqrt(variance + struck * (1 - struck) / pairs)
    return float(loss)
