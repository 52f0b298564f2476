"""A project's versions, a row each: the same in the terminal, the report and DVC's metrics."""

from collections import defaultdict
from collections.abc import Mapping

from probe_assets.core.phrases import Summary

_MEASURES = {
    "robustness": "robustness",
    "metamorphic_robustness": "metamorphic",
    "gain_over_parent": "gain",
}
HEADER = ("version", "parent", "dataset", "right when clean", *_MEASURES.values(), "gate", "state")


def metrics_of(version: Summary) -> dict[str, float]:
    search = version.get("search", {})
    metrics = {
        "robustness": search.get("robustness"),
        "clean_accuracy": search["clean_correct"] / search["objects"] if search else None,
        "broken": search.get("broken"),
        "metamorphic_robustness": version.get("metamorphic", {}).get("robustness"),
        "gain_over_parent": version.get("audit", {}).get("fresh_search", {}).get("gain"),
    }
    if len(faults := search.get("by_fault", {})) > 1:
        metrics |= {f"robustness_{name}": one["robustness"] for name, one in faults.items()}
    return {name: round(value, 4) for name, value in metrics.items() if value is not None}


def version_rows(versions: Mapping[str, Summary]) -> list[list[str]]:
    return [
        [
            name,
            one["parent"],
            one["dataset"],
            # As counts, for the gate's share is of other images and would seem to contradict it.
            "{clean_correct} of {objects}".format_map(one["search"]) if "search" in one else "",
            *(f"{metrics[key]:.2f}" if key in metrics else "" for key in _MEASURES),
            one.get("gate", {}).get("verdict", ""),
            ", ".join(state for state in ("baseline", "archived", "stale") if one.get(state)),
        ]
        for name, one in versions.items()
        for metrics in [metrics_of(one)]
    ]


def unlike_searches(versions: Mapping[str, Summary]) -> list[str]:
    """A warning, if the table's scores come from more than one method or effort."""
    alike = defaultdict(list)
    for name, one in versions.items():
        if "search" in one:
            alike[_how_searched(one["search"])].append(name)
    if len(alike) < 2:
        return []
    ways = "; ".join(f"{', '.join(names)} by {how}" for how, names in alike.items())
    return [
        f"These versions were not searched alike, so their robustness scores do not compare: "
        f"{ways}. The gain over a parent still does, since its audit searches both alike."
    ]


def _how_searched(search: Summary) -> str:
    settings = search["settings"]["search"]
    # Every method was at its first revision before results recorded one.
    method = search.get("method", {"name": settings["method"], "revision": 1, "gradients": False})
    effort = settings["evaluations"] or (
        "{evaluations_per_image} per image or {evaluations_per_object} per object"
    ).format_map(settings)
    gradients = " with gradients" * method["gradients"]
    return f"{method['name']}{gradients} (revision {method['revision']}, effort {effort})"
