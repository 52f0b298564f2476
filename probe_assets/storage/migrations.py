"""Read what an earlier release stored as if this one had. The files themselves never change."""

from typing import Any

import numpy as np
import pandas as pd

Summary = dict[str, Any]

_PATCH = "patch"


def migrate_summary(summary: Summary) -> Summary:
    if summary.get("format_version") == 1 and "skipped" not in summary:
        return _added_in_format_2(summary) | summary | _changed_in_format_2(summary)
    return summary


def migrate_table(frame: pd.DataFrame) -> pd.DataFrame:
    if frame.attrs.get("format_version") != 1:
        return frame
    if {"kind", "perturbation"} <= set(frame.columns):
        added = {"severity": "float64", "description": "str"}
        return frame.assign(**dict.fromkeys(added)).astype(added)
    for side in ("", "_old", "_new"):
        if (budgets := frame.get(f"breaking_budget{side}")) is not None:
            scores = {
                f"robustness{side}": np.log10(budgets.clip(1e-4, 1)) / 4 + 1,
                f"broken{side}": (budgets > 0) & np.isfinite(budgets),
            }
            frame = frame.assign(**scores)
    return frame


def _added_in_format_2(summary: Summary) -> Summary:
    """Format 1 searched for patches alone, so its totals are the patch's."""
    match summary["kind"]:
        case "search":
            return {"by_fault": {_PATCH: _of_patch(summary)}, "labelled": True, "draws": 0}
        case "audit":
            fresh = summary["fresh_search"]
            sides = {side: _of_patch(fresh[side]) for side in ("old", "new")}
            counts = {
                "replay": summary["replay"]["held_out"],
                "new_failures": summary["new_failures"],
            }
            return {"by_fault": {_PATCH: fresh | sides | counts}}
        case "transfer":
            return {"by_fault": {_PATCH: summary["cells"]}}
        case "gate":
            return {"faults": [_PATCH], "identical": False, "rules": [], "unjudged": {}}
    return {}


def _changed_in_format_2(summary: Summary) -> Summary:
    match summary["kind"]:
        case "gate":
            unknown = dict.fromkeys(("fault", "limit", "images", "more_images"))
            return {"checks": [unknown | check for check in summary["checks"]]}
        case "project":
            return {"versions": {n: _with_migrated(one) for n, one in summary["versions"].items()}}
    return {}


def _with_migrated(version: Summary) -> Summary:
    return {k: migrate_summary(v) if isinstance(v, dict) else v for k, v in version.items()}


def _of_patch(scores: Summary) -> Summary:
    kept = {key: scores[key] for key in ("robustness", "robustness_interval", "broken")}
    return kept | {"median_failure": None}
