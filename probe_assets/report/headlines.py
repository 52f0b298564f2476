"""A result in a few plain sentences: the same in the terminal, the report and Dagster."""

from collections.abc import Callable, Mapping
from typing import Any

from probe_assets.analysis.audit import BETTER, UNCLEAR, WORSE, finding
from probe_assets.catalogue.failure import NO_CHANGE
from probe_assets.faults.patch import PATCH
from probe_assets.report.case_sentences import case_counts
from probe_assets.report.gate_sentences import gate_headline

Summary = Mapping[str, Any]

_WEAKEST_NAMED = 3


def headline(summary: Summary) -> list[str]:
    if reason := summary.get("skipped"):
        return [str(reason)]
    return _BY_KIND[summary["kind"]](summary)


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def with_interval(value: float, interval: list[float] | None, form: str = ".2f") -> str:
    if interval is None:
        return f"{value:{form}} (too few images for an interval)"
    return f"{value:{form}} (95% interval {interval[0]:{form}} to {interval[1]:{form}})"


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items())


def _if_several(counts: Mapping[str, int]) -> str:
    return f": {_counted(counts)}" if len(counts) > 1 else ""


def _snapshot(summary: Summary) -> list[str]:
    return [
        f"{summary['images']} images: {_counted(summary['images_per_split'])}.",
        f"Boxes: {', '.join(f'{n} {name}' for name, n in summary['boxes_per_class'].items())}.",
    ]


def _version(summary: Summary) -> list[str]:
    if summary["origin"] == "imported":
        return [f"Imported from {summary['start']}."]
    sentence = f"Trained for {summary['steps']} steps on {summary['images']} images"
    if summary["origin"] == "retrained":
        sentence += f", with {summary['failures']} failures of {summary['parent']}"
    if cases := summary.get("cases_trained_on"):
        sentence += (
            f". Field cases: {cases}, each with a weight of {summary['case_repeats']} images"
        )
    return [f"{sentence}.", *case_counts(summary.get("field_cases", ()))]


def _cases(summary: Summary) -> list[str]:
    cases = summary["field_cases"]
    held_out = sum(case["held_out"] for case in cases)
    return [f"Field cases: {len(cases)}, with {held_out} held out.", *case_counts(cases)]


def _perturbations(summary: Summary) -> list[str]:
    return [
        f"{summary['failures']} failures on {summary['images']} training images"
        f"{_if_several(summary.get('failures_by_fault', {}))}."
    ]


def _wrong_when_clean(summary: Summary) -> list[str]:
    if not (count := summary.get("clean_failures")):
        return []
    return [
        f"{count} {'object is' if count == 1 else 'objects are'} wrong with no fault at all: "
        f"{_counted(summary['clean_failures_by_type'])}.",
        *(
            f"  {one['id']}: {one['true_class']} is {one['verdict']} in {one['image']}."
            for one in summary["first_clean_failures"]
        ),
    ]


def _search(summary: Summary) -> list[str]:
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
        lines.append(f"{summary['failures']} failures: {_counted(summary['failures_by_type'])}.")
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
    lines += _weakest_class(summary["by_class"])
    if summary["spurious"]:
        lines.append(f"Patches also conjured {summary['spurious']} spurious detections.")
    if summary["out_of_scope"]:
        lines.append(f"{summary['out_of_scope']} objects are of classes that the model lacks.")
    return lines


def _weakest_class(classes: Mapping[str, Summary]) -> list[str]:
    """Only where its interval lies wholly below another's."""
    intervals = {n: edges for n, one in classes.items() if (edges := one["robustness_interval"])}
    if not intervals:
        return []
    weak = min(intervals, key=lambda name: intervals[name][1])
    strong = max(intervals, key=lambda name: intervals[name][0])
    if intervals[weak][1] >= intervals[strong][0]:
        return []
    first, second = (f"{name} ({classes[name]['robustness']:.2f})" for name in (weak, strong))
    return [f"The class {first} is clearly weaker than {second}."]


def _stability(summary: Summary) -> list[str]:
    found = summary["per_object"]
    rates = [
        percent(found[relation]["violation_rate"]) for relation in ("confidence", "localization")
    ]
    return [
        f"Where an object survived a patch ({found['non_failing']} of {found['total']} times), its "
        f"confidence drifted too far in {rates[0]} of cases, and its box in {rates[1]}."
    ]


def _metamorphic(summary: Summary) -> list[str]:
    shares = summary["by_transformation"]
    weakest = min(shares, key=shares.get)
    lines = [
        f"R̂ is {summary['robustness']:.2f} (spread {summary['robustness_std']:.2f}) on "
        f"{summary['images_scored']} images. It is lowest under {weakest}: {shares[weakest]:.2f}."
    ]
    if blind := summary["images"] - summary["images_scored"]:
        lines.append(f"Images with no clean detection, which are left out: {blind}.")
    if "map50" in summary:
        lines.append(
            f"mAP50 is {summary['map50']:.2f} when clean and {summary['mpc']:.2f} when transformed "
            f"(mPC): {percent(summary['rpc'])} of it is kept (rPC)."
        )
    return lines


def _audit(summary: Summary) -> list[str]:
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
            lines.append(f"It is clearly {change} under {', '.join(named) or 'no fault'}.")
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
        lines.append(f"Of {which}, replayed: {_counted(counts)}.")
    lines.append(
        f"New failures: {summary['new_failures']}. On clean images, {clean['lost']} of "
        f"{clean['objects']} objects were lost and {clean['gained']} gained."
    )
    return lines


def _transfer(summary: Summary) -> list[str]:
    return [
        f"{percent(cell['rate'])} of {cell['source']}'s failures also break {cell['target']}."
        for cell in summary["cells"]
        if cell["source"] != cell["target"] and cell["judged"]
    ][:12] or ["No failure could be replayed on another version."]


def _study(summary: Summary) -> list[str]:
    return [
        f"{name}: {percent(rate['nsga2'])} of NSGA-II's results fail, against "
        f"{percent(rate['random'])} of random search's (induced: "
        f"{percent(induced['nsga2'])} against {percent(induced['random'])})."
        for name, found in summary["by_model"].items()
        for rate, induced in [(found["failure_rate"], found["induced_rate"])]
    ]


def _replay(summary: Summary) -> list[str]:
    lines = [f"{summary['id']}: {summary['class']} was {summary['verdict']} in {summary['image']}."]
    if is_untouched := summary.get("description") == NO_CHANGE:
        lines[0] += " The image is untouched."
    elif description := summary.get("description"):
        lines[0] += f" The perturbation is {description}."
    for name, outcome in summary["by_model"].items():
        verdict, clean = (outcome[key].replace("_", " ") for key in ("verdict", "clean_verdict"))
        said = verdict if clean == "correct" or is_untouched else f"{verdict} ({clean} when clean)"
        if outcome["retired"]:
            said = f"retired, for its data lack the object; on the old image, {said}"
        lines.append(f"  {name}: {said}")
    return lines


def _export(summary: Summary) -> list[str]:
    return [
        f"{summary['images']} perturbed images are exported, as {summary['format']}"
        f"{_if_several(summary.get('images_by_fault', {}))}."
    ]


def _project(summary: Summary) -> list[str]:
    """The newest version that has been searched, after its parent."""
    versions = summary["versions"]
    searched = [name for name, one in versions.items() if "search" in one and not one["archived"]]
    if not searched:
        return ["No version has been searched yet."]
    latest, lines = searched[-1], []
    for name in (versions[latest]["parent"], latest):
        if "search" in versions.get(name, {}):
            lines += [f"What breaks {name}:", *_indented(_search(versions[name]["search"]))]
    for kind, title in (("audit", "against its parent"), ("gate", "at the gate")):
        if "skipped" not in (result := versions[latest].get(kind, {"skipped": True})):
            lines += [f"{latest} {title}:", *_indented(headline(result))]
    return lines


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


_BY_KIND: dict[str, Callable[[Summary], list[str]]] = {
    "snapshot": _snapshot,
    "version": _version,
    "cases": _cases,
    "perturbations": _perturbations,
    "search": _search,
    "stability": _stability,
    "metamorphic": _metamorphic,
    "audit": _audit,
    "transfer": _transfer,
    "study": _study,
    "gate": gate_headline,
    "replay": _replay,
    "export": _export,
    "project": _project,
}
