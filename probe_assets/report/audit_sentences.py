"""An audit's result in plain sentences."""

from probe_assets.analysis.audit import BETTER, UNCLEAR, WORSE, finding
from probe_assets.core.phrases import Summary, counted, with_interval


def audit_headline(summary: Summary) -> list[str]:
    fresh, clean = summary["fresh_search"], summary["clean"]
    said = {BETTER: "more robust", WORSE: "less robust", UNCLEAR: "not clearly different"}
    lines = [
        f"Under a fresh search the new model is {said[finding(fresh['gain_interval'])]}: its score "
        f"goes from {fresh['old']['robustness']:.2f} to {fresh['new']['robustness']:.2f}, a change "
        f"of {with_interval(fresh['gain'], fresh['gain_interval'], '+.2f')}."
    ]
    if len(faults := summary["by_fault"]) > 1:
        for change in (BETTER, WORSE):
            named = [
                f"{name} ({one['gain']:+.2f})"
                for name, one in sorted(faults.items(), key=lambda item: -abs(item[1]["gain"]))
                if finding(one["gain_interval"]) == change
            ]
            lines.append(
                f"It is clearly {change} under {', '.join(named) or 'none of the faults'}."
            )
    for name, control in summary["controls"].items():
        lines.append(
            f"The same training with {name.replace('_', ' ')} scores "
            f"{control['old']['robustness']:.2f}: the failures add "
            f"{with_interval(control['gain'], control['gain_interval'], '+.2f')}."
        )
    for origin, replayed in summary["replay"].items():
        counts = {
            s: n for s, n in replayed.items() if n or s in ("failures", "fixed", "still_failing")
        }
        which = f"{counts.pop('failures')} {origin.replace('_', '-')} failures"
        lines.append(f"Of {which}, replayed: {counted(counts)}.")
    lines.append(
        f"New failures: {summary['new_failures']}. On clean images, {clean['lost']} of "
        f"{clean['objects']} objects were lost and {clean['gained']} gained."
    )
    return lines
