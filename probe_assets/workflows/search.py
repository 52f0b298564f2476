"""`probe search`: a model's failure catalogue on held-out images."""

from pathlib import Path

from probe_assets.analysis.guard import guard
from probe_assets.analysis.robustness import hold_curve, summarise_search
from probe_assets.analysis.suites import catalogue_suites
from probe_assets.catalogue.replay import read_catalogue
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import pick_labelled
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context, describe_data
from probe_assets.execution.lineage import unseen_images
from probe_assets.faults.patch import candidate_from_json
from probe_assets.faults.protocol import Candidate
from probe_assets.report.gallery import make_gallery
from probe_assets.report.page import write_page
from probe_assets.report.picture import write_picture
from probe_assets.report.sections import gallery_section, hold_section, where_section
from probe_assets.search.tables import search_images
from probe_assets.storage.results import Summary


def search(
    model: str | Path, data: Path, out: Path, context: Context, warm_start: Path | None = None
) -> Summary:
    settings, found = context.settings, find_model(model, context.settings.model)
    earlier = _earlier_patches(warm_start, settings.search.method) if warm_start else None
    dataset = read_dataset(data, context.progress)
    held_out, notes = unseen_images(dataset, settings.search.split, [found], context.progress)
    samples = pick_labelled(held_out, settings.search.images, settings.seed)
    if warm_start:
        notes.append("This search had a warm start, so compare its score with no other.")

    with context.producing(out, "search") as (result, engine):
        loaded = engine.load(found, dataset.names)
        tables = search_images(engine, loaded, samples, settings, settings.search, earlier)
        curve = hold_curve(tables.objects)
        for name, table in (vars(tables) | {"hold_curve": curve}).items():
            result.table(name, table)
        result.summarise(
            {
                **summarise_search(tables),
                "out_of_scope": sum(len(sample.truth) for sample in samples) - len(tables.objects),
                "warm_start": warm_start is not None,
                "model": loaded.provenance(),
                "data": describe_data(data, samples, dataset),
                "notes": notes,
                **context.recorded("search", "patch", "verdicts", "model"),
            }
        )
        guard(catalogue_suites(tables.failures, dataset), result, out, context)

        failures, spurious = (
            make_gallery(table, dataset, settings.verdicts.confidence, out)
            for table in (tables.failures, tables.spurious)
        )
        write_picture(result, failures)
        sections = [
            hold_section({found.origin: curve}, {found.origin: result.summary}),
            where_section(result.summary),
            *gallery_section("Failures", "The smallest patch comes first.", failures),
            *gallery_section(
                "Spurious detections", "Conjured where nothing is labelled.", spurious
            ),
        ]
        write_page(result, f"What breaks {found.origin}", sections)
    return result.summary


def _earlier_patches(catalogue: Path, method: str) -> dict[str, tuple[Candidate, ...]]:
    if method != "targeted":
        cause = f"`{method}` stays as the paper defines it, from a uniform start"
        raise ProbeError("--warm-start", cause, "Use --method targeted.")
    failures = read_catalogue(catalogue)
    return {
        str(sha256): tuple(map(candidate_from_json, rows["perturbation"].unique()))
        for sha256, rows in failures[failures["kind"] == "patch"].groupby("image_sha256")
    }
