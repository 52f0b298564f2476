"""The gate's result in plain sentences."""

from collections.abc import Mapping
from typing import Any

from probe_assets.gate.check import within_effort
from probe_assets.gate.checks import CHECKS
from probe_assets.gate.outcomes import FAILED, INCONCLUSIVE, PASSED, UNFINISHED, WARNING
from probe_assets.report.case_sentences import case_counts

Record = Mapping[str, Any]

_MOST_NAMED = 6
_MOST_FINDINGS = 8


def gate_headline(summary: Record) -> list[str]:
    lines = [verdict_sentence(summary), *findings(summary)]
    for one in worst_regressions(summary):
        lines += [f"  {describe_regression(one)}", f"    {one['replay']}"]
    return lines


def verdict_sentence(summary: Record) -> str:
    """The verdict and its reason, with none of the user's names."""
    verdict = summary["verdict"]
    if verdict == PASSED:
        if summary["identical"]:
            return "The gate passed: the two models are identical."
        if any(check["limit"] is None for check in summary["checks"]):
            return "The gate passed: no loss was proven, and this result had no limits to rule out."
        return (
            "The gate passed: every check ruled out a loss as large as its limit, or lost nothing."
        )
    titles = dict.fromkeys(
        CHECKS[check["check"]].title.lower()
        for check in summary["checks"]
        if check["status"] == verdict
    )
    if verdict == INCONCLUSIVE:
        return f"The gate cannot tell: there are too few images to settle {'; '.join(titles)}."
    broken = {rule["rule"] for rule in summary["rules"] if rule["status"] == FAILED}
    reasons = dict.fromkeys(reason for rule, reason in _BROKEN.items() if rule in broken)
    worse = [f"is worse on {'; '.join(titles)}"] if titles else []
    return f"The gate failed: the candidate {', and '.join([*reasons, *worse])}."


_BROKEN = {
    "lacked_class": "has lost a class",
    "lost_class": "has lost a class",
    "floor": "is below a floor",
    "lost_case": "gets a field case wrong that the baseline gets right",
    "open_case": "leaves a field case open",
}


def findings(summary: Record) -> list[str]:
    """What decided the verdict, then what a reader must know whatever it is."""
    lines = []
    for status in (FAILED, INCONCLUSIVE, WARNING):
        lines += [rule["message"] for rule in summary["rules"] if rule["status"] == status]
        lines += [describe_check(one) for one in summary["checks"] if one["status"] == status]
    if len(lines) > _MOST_FINDINGS:
        lines[_MOST_FINDINGS:] = [f"The report lists {len(lines) - _MOST_FINDINGS} more findings."]
    lines += case_counts(summary.get("field_cases", ()))
    if unjudged := summary["unjudged"]:
        counts = ", ".join(f"{count} {name}" for name, count in [*unjudged.items()][:_MOST_NAMED])
        lines.append(
            f"{sum(unjudged.values())} labelled objects were not tested, because neither model "
            f"has their class: {counts}{', and others' * (len(unjudged) > _MOST_NAMED)}."
        )
    if summary["verdict"] == INCONCLUSIVE:
        lines.append(how_to_settle(summary))
    return lines


def how_to_settle(summary: Record) -> str:
    still_open = [check for check in summary["checks"] if check["status"] == INCONCLUSIVE]
    if not all(check["more_images"] for check in still_open):
        return "Give it more images, from more scenes, on which both models detect something."
    needed = max(check["images"] + check["more_images"] for check in still_open)
    missing, steps = needed - summary["images"], []
    if missing > 0:
        steps.append(f"add about {missing} held-out images, from other scenes")
    if effort := effort_to_settle(summary):
        steps.append(f"raise --images to about {effort}")
    return f"To settle it, {', and '.join(steps) or 'add images from other photographs'}."


def effort_to_settle(summary: Record) -> int | None:
    """What `--images` must be raised to, if that is what holds a check back."""
    needed = [
        check["images"] + check["more_images"]
        for check in summary["checks"]
        if check["status"] == INCONCLUSIVE and check["more_images"]
        if CHECKS[check["check"]].images is within_effort
    ]
    most: int = max(needed, default=0)
    return most if most > summary["settings"]["gate"]["images"] else None


def worst_regressions(summary: Record) -> list[Record]:
    """The first of each check in turn, and those of a mere warning last."""
    regressions = summary["regressions"]
    failed = {check["check"] for check in summary["checks"] if check["status"] == FAILED}
    failed.add("cases")  # Only those that fail the gate are among the regressions.

    def turn(one: Record) -> tuple[bool, int]:
        alike = [other for other in regressions if other["check"] == one["check"]]
        return one["check"] not in failed, alike.index(one)

    return sorted(regressions, key=turn)[:_MOST_NAMED]


def check_name(check: Record) -> str:
    """As the settings and JUnit have it."""
    return ": ".join(check[key] for key in ("check", "class", "fault") if check[key] is not None)


def check_title(check: Record) -> str:
    parts = (check[key] for key in ("class", "fault") if check[key] is not None)
    return ", ".join([CHECKS[check["check"]].title, *parts])


def describe_check(check: Record) -> str:
    status = check["status"]
    opening = f"{check_title(check)} ({status.replace('_', ' ')})"
    if not check["pairs"]:
        is_skipped = status in (PASSED, UNFINISHED)
        return f"{opening}: {'it was not needed' if is_skipped else 'there is nothing to compare'}."
    sentence = f"{opening}: from {check['baseline']:.3g} to {check['candidate']:.3g}"
    if check["images"]:
        sentence += f" on {check['images']} images"
    if check["loss_interval"] is None:
        sentence += f", in only {check['groups']} of the independent groups of images"
    else:
        low, high = check["loss_interval"]
        sentence += f", a loss between {low:z.3f} and {high:z.3f}"
        if status == FAILED or check["limit"] is None:
            sentence += f", where {check['tolerance']:g} is tolerated"
        else:
            sentence += f", where {check['limit']:g} must not ship"
    if status == INCONCLUSIVE and check["more_images"]:
        sentence += f"; about {check['more_images']} more images would settle it"
    return f"{sentence}."


def describe_regression(one: Record) -> str:
    place = one["image"] if one["object"] is None else f"{one['image']}, object {one['object']}"
    match one["check"]:
        case "spurious":
            return f"A spurious {one['class']} appears in {place}."
        case "cases" if one["object"] is None:
            return f"In a field case: a spurious {one['class']} appears in {place}."
        case "cases":
            opening = "In a field case"
        case "clean":
            opening = "On the clean image"
        case "fixed":
            opening = "An earlier failure is back"
        case _:
            opening = f"Under {one.get('description') or 'a perturbation'}"
    return f"{opening}: {one['class']} is {one['verdict']} in {place}."
