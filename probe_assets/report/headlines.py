"""A result in a few plain sentences: the same in the terminal, the report and Dagster."""

from collections.abc import Callable, Mapping

from probe_assets.catalogue.failure import NO_CHANGE
from probe_assets.core.phrases import Summary, counted, percent
from probe_assets.report.audit_sentences import audit_headline
from probe_assets.report.case_sentences import case_counts
from probe_assets.report.gate_sentences import gate_headline
from probe_assets.report.metamorphic_sentences import metamorphic_headline
from probe_assets.report.search_sentences import search_headline
from probe_assets.report.training_sentences import (
    accuracy_headline,
    loop_headline,
    validation_lines,
)
from probe_assets.report.version_table import unlike_searches


def headline(summary: Summary) -> list[str]:
    if "headline" in summary:
        return list(summary["headline"])
    if reason := summary.get("skipped"):
        return [str(reason)]
    return _BY_KIND[summary["kind"]](summary)


def _if_several(counts: Mapping[str, int]) -> str:
    return f": {counted(counts)}" if len(counts) > 1 else ""


def _snapshot(summary: Summary) -> list[str]:
    return [
        f"{summary['images']} images: {counted(summary['images_per_split'])}.",
        f"Boxes: {', '.join(f'{n} {name}' for name, n in summary['boxes_per_class'].items())}.",
    ]


def _version(summary: Summary) -> list[str]:
    if summary["origin"] == "imported":
        return [f"Imported from {summary['start']}."]
    how = f"by `{summary['command']}`" if "command" in summary else f"for {summary['steps']} steps"
    sentence = f"Trained {how} on {summary['images']} images"
    if summary["origin"] == "retrained":
        sentence += f", with {summary['failures']} failures of {summary['parent']}"
    if cases := summary.get("cases_trained_on"):
        sentence += (
            f". Field cases: {cases}, each with a weight of {summary['case_repeats']} images"
        )
    return [
        f"{sentence}.",
        *validation_lines(summary),
        *case_counts(summary.get("field_cases", ())),
    ]


def _cases(summary: Summary) -> list[str]:
    cases = summary["field_cases"]
    held_out = sum(case["held_out"] for case in cases)
    return [f"Field cases: {len(cases)}, with {held_out} held out.", *case_counts(cases)]


def _perturbations(summary: Summary) -> list[str]:
    return [
        f"{summary['failures']} failures on {summary['images']} training images"
        f"{_if_several(summary.get('failures_by_fault', {}))}."
    ]


def _stability(summary: Summary) -> list[str]:
    found = summary["per_object"]
    rates = [
        percent(found[relation]["violation_rate"]) for relation in ("confidence", "localization")
    ]
    return [
        f"Where an object survived a patch ({found['non_failing']} of {found['total']} times), its "
        f"confidence drifted too far in {rates[0]} of cases, and its box in {rates[1]}."
    ]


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
            said = f"retired, because its data lack the object; on the old image, {said}"
        lines.append(f"  {name}: {said}")
    return lines


def _export(summary: Summary) -> list[str]:
    return [
        f"{summary['images']} perturbed images are exported, as {summary['format']}"
        f"{_if_several(summary.get('images_by_fault', {}))}."
    ]


def _review(summary: Summary) -> list[str]:
    return [
        f"{summary['images']} failures are exported for {summary['format']}, and "
        f"{summary['not_for_training']} of them are marked as not for training."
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
            lines += [f"What breaks {name}:", *_indented(search_headline(versions[name]["search"]))]
    for kind, title in (("audit", "against its parent"), ("gate", "at the gate")):
        if "skipped" not in (result := versions[latest].get(kind, {"skipped": True})):
            lines += [f"{latest} {title}:", *_indented(headline(result))]
    return [*lines, *unlike_searches(versions)]


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


_BY_KIND: dict[str, Callable[[Summary], list[str]]] = {
    "snapshot": _snapshot,
    "version": _version,
    "cases": _cases,
    "perturbations": _perturbations,
    "search": search_headline,
    "loop": loop_headline,
    "accuracy": accuracy_headline,
    "stability": _stability,
    "metamorphic": metamorphic_headline,
    "audit": audit_headline,
    "transfer": _transfer,
    "study": _study,
    "gate": gate_headline,
    "replay": _replay,
    "export": _export,
    "review": _review,
    "project": _project,
}
