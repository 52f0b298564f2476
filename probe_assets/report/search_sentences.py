"""A search's result in plain sentences."""

from probe_assets.core.phrases import Summary, counted, with_interval
from probe_assets.faults.patch import PATCH

_WEAKEST_NAMED = 3
_SLICES = {
    "class": "the class {name}",
    "size": "{name} objects",
    "column": "the {name} third of the frame's width",
    "row": "the {name} third of the frame's height",
    "brightness": "the {name} third by brightness",
    "group": "the group of {image}",
}


def search_headline(summary: Summary) -> list[str]:
    faults = summary["by_fault"]
    culprit = "a patch" if list(faults) == [PATCH] else "a fault"
    score = with_interval(summary["robustness"], summary["robustness_interval"])
    lines = [
        *_wrong_when_clean(summary),
        f"{summary['clean_correct']} of {summary['objects']} objects on {summary['images']} images "
        f"are right when clean; {culprit} broke {summary['broken']} of those.",
        f"Robustness score {score}{f', the mean of {len(faults)} faults' * (len(faults) > 1)}.",
    ]
    if summary["failures"]:
        lines.append(f"{summary['failures']} failures: {counted(summary['failures_by_type'])}.")
    if budget := summary["median_breaking_budget"]:
        lines[-1] += f" The median patch has a budget of {budget:.2g}"
        relative = summary.get("median_object_budget")
        lines[-1] += f", or {relative:.2g} relative to its object." if relative else "."
    everyday = [(one["robustness"], name) for name, one in faults.items() if name != PATCH]
    for _, name in sorted(everyday)[:_WEAKEST_NAMED]:
        if faults[name]["broken"]:
            lines.append(
                f"Under {name}, {faults[name]['hold_rate']:.0%} of objects hold; the median "
                f"failure is {faults[name]['median_failure']}."
            )
    lines += map(describe_slice, summary.get("weak_slices", [])[:_WEAKEST_NAMED])
    if summary["spurious"]:
        lines.append(f"Patches also caused {summary['spurious']} spurious detections.")
    if summary["out_of_scope"]:
        lines.append(f"{summary['out_of_scope']} objects are of classes that the model lacks.")
    return lines


def _wrong_when_clean(summary: Summary) -> list[str]:
    if not (count := summary.get("clean_failures")):
        return []
    return [
        f"{count} {'object is' if count == 1 else 'objects are'} wrong with no fault at all: "
        f"{counted(summary['clean_failures_by_type'])}.",
        *(
            f"  {one['id']}: {one['true_class']} is {one['verdict']} in {one['image']}."
            for one in summary["first_clean_failures"]
        ),
    ]


def slice_name(one: Summary) -> str:
    return _SLICES[one["dimension"]].format_map(one)


def describe_slice(one: Summary) -> str:
    return (
        f"The score is clearly weaker for {slice_name(one)}: {one['mean']:.2f}, against "
        f"{one['rest']:.2f} for the rest."
    )
