"""The gate's result in plain sentences."""

from collections.abc import Mapping
from typing import Any

Record = Mapping[str, Any]

_VERDICTS = {
    "passed": "The gate passed: no regression is beyond its tolerance.",
    "failed": "The gate failed: the candidate is worse than the baseline.",
    "inconclusive": "The gate cannot tell: a check has too few images.",
}
_WORTH_SAYING = ("failed", "inconclusive", "warning")
_MOST_NAMED = 6


def gate_headline(summary: Record) -> list[str]:
    checks, regressions = summary["checks"], summary["regressions"]
    lines = [_VERDICTS[summary["verdict"]]]
    lines += [describe_check(check) for check in checks if check["status"] in _WORTH_SAYING]
    in_turn = sorted(regressions, key=lambda one: _of_check(regressions, one).index(one))
    for one in in_turn[:_MOST_NAMED]:
        lines += [f"  {describe_regression(one)}", f"    {one['replay']}"]
    visible = [
        f"{check['check']} {check['smallest_visible_loss']:.2f}"
        for check in checks
        if check_name(check) == check["check"] and check["smallest_visible_loss"] is not None
    ]
    if visible:
        lines.append(f"The smallest losses that it could have seen: {', '.join(visible)}.")
    return lines


def check_name(check: Record) -> str:
    return ": ".join(check[key] for key in ("check", "class", "fault") if check[key] is not None)


def describe_check(check: Record) -> str:
    opening = f"{check_name(check)} ({check['status'].replace('_', ' ')})"
    if not check["pairs"]:
        return f"{opening}: there is nothing to compare."
    change = f"{opening}: from {check['baseline']:.2f} to {check['candidate']:.2f}"
    if check["loss_interval"] is None:
        return f"{change}, on only {check['groups']} independent images."
    low, high = check["loss_interval"]
    return f"{change}, a loss of {low:.2f} to {high:.2f}, where {check['tolerance']:g} is allowed."


def describe_regression(one: Record) -> str:
    place = one["image"] if one["object"] is None else f"{one['image']}, object {one['object']}"
    cause = f" ({one['description']})" if one["check"] == "everyday" else ""
    return f"{one['check']}: {one['class']} is {one['verdict']} in {place}{cause}"


def _of_check(regressions: list[Record], one: Record) -> list[Record]:
    return [other for other in regressions if other["check"] == one["check"]]
