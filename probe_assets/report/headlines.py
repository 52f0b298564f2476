"""A result in a few plain sentences: the same in the terminal, the report and Dagster."""

from collections.abc import Callable, Mapping

from probe_assets.core.phrases import Summary, counted
from probe_assets.report.case_sentences import case_counts
from probe_assets.report.gate_sentences import gate_headline
from probe_assets.report.training_sentences import (
    accuracy_headline,
    loop_headline,
    validation_lines,
)
from probe_assets.storage.records import Result


def headline(summary: Summary) -> list[str]:
    if "headline" in summary:
        return list(summary["headline"])
    if reason := summary.get("skipped"):
        return [str(reason)]
    from probe_assets.overview.result import ProjectResult  # noqa

    for form in Result.__subclasses__():
        if form.stored_kind() == summary["kind"]:
            return form.model_validate(summary).headline()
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


_BY_KIND: dict[str, Callable[[Summary], list[str]]] = {
    "snapshot": _snapshot,
    "version": _version,
    "cases": _cases,
    "perturbations": _perturbations,
    "loop": loop_headline,
    "accuracy": accuracy_headline,
    "gate": gate_headline,
    "export": _export,
    "review": _review,
}
