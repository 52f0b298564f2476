"""A result's scores as flat numbers, for the tools that plot them."""

from collections.abc import Mapping
from typing import Any

from probe_assets.report.version_table import metrics_of
from probe_assets.storage.results import Summary


def scores_of(summary: Summary) -> dict[str, float]:
    """A class's name is the user's text, so scores by class stay in the tables."""
    scores = _numbers(summary)
    del scores["format_version"]
    match summary:
        case {"kind": "search"}:
            scores |= metrics_of({"search": summary}) | _by_fault(summary) | scores
        case {"kind": "audit", "fresh_search": fresh}:
            scores |= _numbers(fresh) | summary["replay"]["held_out"] | _by_fault(summary)
            scores |= {f"{side}_robustness": fresh[side]["robustness"] for side in ("old", "new")}
        case {"kind": "gate", "checks": checks}:
            whole = (one for one in checks if not one["class"] and not one["fault"])
            scores |= {f"loss_{one['check']}": one["loss"] for one in whole}
        case {"kind": "stability", "per_object": drift}:
            scores |= {
                f"{name}_violation_rate": drift[name]["violation_rate"]
                for name in ("confidence", "localization")
            }
        case {"kind": "version", "validation": {"kept": kept}}:
            scores |= {f"validation_{name}": value for name, value in kept.items()}
        case {"kind": "project", "versions": versions}:
            # The newest version's, so that the plot gains a point with each turn of the loop.
            searched = [one for one in versions.values() if "search" in one and not one["archived"]]
            scores |= metrics_of(searched[-1])
    return _numbers(scores)


def _by_fault(summary: Summary) -> dict[str, float]:
    return {
        f"{score}_{fault}": value
        for fault, scores in summary["by_fault"].items()
        for score, value in _numbers(scores).items()
        if score in ("robustness", "hold_rate", "gain", "hold_gain")
    }


def _numbers(values: Mapping[str, Any]) -> dict[str, float]:
    return {name: value for name, value in values.items() if type(value) in (int, float)}
