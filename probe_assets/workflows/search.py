"""`probe search`: a model's failure catalogue on held-out images."""

from dataclasses import replace
from pathlib import Path

from probe_assets.analysis.caveats import caveats
from probe_assets.analysis.guard import guard
from probe_assets.analysis.robustness import hold_curve, summarise_search
from probe_assets.analysis.slices import compare_slices, weak_slices
from probe_assets.analysis.suites import catalogue_suites
from probe_assets.catalogue.columns import CLEAN_FAILURES
from probe_assets.catalogue.reading import read_catalogue
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import pick, pick_labelled
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context, describe_data
from probe_assets.execution.lineage import unseen_images
from probe_assets.faults.patch import PATCH, patches_from_json
from probe_assets.faults.protocol import Candidate
from probe_assets.faults.registry import choose_faults
from probe_assets.report.pages.search import write_search_page
from probe_assets.search.clean_failures import find_clean_failures
from probe_assets.search.own_labels import labelled_by_model
from probe_assets.search.plan import SearchPlan, median_side_share
from probe_assets.search.tables import search_images
from probe_assets.storage.results import Summary

_NAMING, _MOST_NAMED = ["id", "image", "true_class", "verdict"], 3
_NO_LABELS = (
    "There are no labels, so the model's own clean detections at a confidence of {:g} or more "
    "stand in for them; {} of {} images have some. Objects that it never finds are not counted, "
    "so this score does not compare models."
)


def search(
    model: str | Path, data: Path, out: Path, context: Context, warm_start: Path | None = None
) -> Summary:
    settings, wanted = context.settings, context.settings.search
    faults = choose_faults(wanted.faults, wanted.fault_limits, Path.cwd())
    found = find_model(model, settings.model)
    earlier = _earlier_patches(warm_start, wanted.method) if warm_start else {}
    dataset = read_dataset(data, context.progress, need_labels="if_any", split=wanted.split)
    is_labelled = bool(dataset.names)
    held_out, notes = unseen_images(dataset, wanted.split, [found], context.progress)
    samples = (pick_labelled if is_labelled else pick)(held_out, wanted.images, settings.seed)
    if warm_start:
        notes.append("This search had a warm start, so compare its score with no other.")

    with context.producing(out, "search") as (result, engine):
        loaded = engine.load(found, dataset.names)
        if not is_labelled:
            dataset = labelled_by_model(engine, loaded, dataset, samples, wanted.label_confidence)
            notes.insert(
                0, _NO_LABELS.format(wanted.label_confidence, len(dataset.samples), len(samples))
            )
            samples = list(dataset.samples)
        plan = SearchPlan(settings, wanted, faults, median_side_share(dataset.samples), earlier)
        plan = plan.for_models(loaded)
        tables = search_images(engine, loaded, samples, plan)
        tables = replace(tables, failures=tables.failures.assign(labelled=is_labelled))
        curve = hold_curve(tables.objects)
        # Where the model's own detections are the labels, none of them shows a real failure.
        wrong, _ = find_clean_failures(engine, loaded, samples * is_labelled, settings.verdicts)
        for name, table in (vars(tables) | {"hold_curve": curve, CLEAN_FAILURES: wrong}).items():
            result.table(name, table)
        result.summarise(
            {
                **summarise_search(tables),
                "weak_slices": weak_slices(compare_slices(tables.objects, samples, "robustness")),
                "clean_failures": len(wrong),
                "clean_failures_by_type": wrong["verdict"].value_counts(sort=False).to_dict(),
                "first_clean_failures": wrong[_NAMING].head(_MOST_NAMED).to_dict("records"),
                "out_of_scope": sum(len(sample.truth) for sample in samples) - len(tables.objects),
                "labelled": is_labelled,
                "warm_start": warm_start is not None,
                "model": loaded.provenance(),
                "data": describe_data(data, samples, dataset),
                "notes": [*notes, *caveats(tables.objects, samples, loaded)],
                **plan.recorded(),
                **context.recorded("search", "patch", "verdicts", "model"),
            }
        )
        guard(catalogue_suites(tables.failures, dataset), result, out, context)
        write_search_page(result, dataset, out)
    return result.summary


def _earlier_patches(catalogue: Path, method: str) -> dict[str, tuple[Candidate, ...]]:
    if method not in ("guided", "targeted"):
        cause = f"`{method}` stays as the paper defines it, from a uniform start"
        raise ProbeError("--warm-start", cause, "Use --method targeted or guided.")
    failures = read_catalogue(catalogue)
    return {
        str(sha256): tuple(map(patches_from_json, rows["perturbation"].unique()))
        for sha256, rows in failures[failures["kind"] == PATCH].groupby("image_sha256")
    }
