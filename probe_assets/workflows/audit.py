"""`probe audit`: which of an old model's failures a new one fixes, and what it breaks instead."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from probe_assets.analysis import audit as measures
from probe_assets.analysis.caveats import caveats
from probe_assets.catalogue.columns import COMPARED, smallest_first
from probe_assets.catalogue.reading import read_catalogue
from probe_assets.catalogue.relocation import relocate
from probe_assets.catalogue.replay import replay_rows, side_by_side
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import pick_labelled
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context, describe_data
from probe_assets.execution.lineage import unseen_images, with_objects
from probe_assets.faults.registry import choose_faults
from probe_assets.report.pages.audit import write_audit_page
from probe_assets.search.plan import SearchPlan, median_side_share
from probe_assets.search.tables import search_images
from probe_assets.storage.results import Summary


@dataclass(frozen=True)
class Background:
    """What a project knows of the two models."""

    history: Path | None = None
    """The catalogues of the old model and its ancestors."""
    trained_on: Path | None = None
    catalogue: Path | None = None
    """The new model's, which joins the history."""
    controls: Mapping[str, Path] = field(default_factory=dict)


def audit(
    old: str | Path,
    new: str | Path,
    data: Path,
    out: Path,
    context: Context,
    given: Sequence[Path] = (),
    background: Background | None = None,
) -> Summary:
    """`given` are earlier catalogues, replayed beside the held-out failures."""
    settings, thresholds = context.settings, context.settings.verdicts
    background = background or Background()
    faults = choose_faults(settings.search.faults, settings.search.fault_limits, Path.cwd())
    models = [find_model(name, settings.model) for name in (old, new)]
    sources = [("earlier", background.history), ("trained_on", background.trained_on)]
    sources += [("given", path) for path in given]
    stored = [read_catalogue(path).assign(origin=origin) for origin, path in sources if path]
    dataset = read_dataset(data, context.progress, split=settings.search.split)
    held_out, notes = unseen_images(dataset, settings.search.split, models, context.progress)
    plan = SearchPlan(settings, settings.search, faults, median_side_share(dataset.samples))

    with context.producing(out, "audit") as (result, engine):
        before, after = (engine.load(model, dataset.names) for model in models)
        trained_alike = {
            name: engine.load(find_model(weights, settings.model), dataset.names)
            for name, weights in background.controls.items()
        }
        plan = plan.for_models(before, after, *trained_alike.values())
        picked = pick_labelled(held_out, settings.search.images, settings.seed)
        samples = with_objects(picked, [before, after])
        now = search_images(engine, after, samples, plan)
        was = search_images(engine, before, samples, plan)
        paired = measures.pair_objects(was.objects, now.objects)
        if paired.empty:
            cause = f"shares no labelled class with {old}"
            raise ProbeError(new, cause, "Map their names under `model.classes`.")

        appeared = measures.new_failures(
            replay_rows(engine, before, now.failures, samples, thresholds)
        )
        known = pd.concat([was.failures.assign(origin="held_out"), *stored], ignore_index=True)
        known = known[(known["origin"] != "earlier") | ~known["id"].duplicated()]
        present, gone = relocate(known, dataset)
        # An ancestor's stored detections would pass for the old model's.
        on_old = replay_rows(engine, before, present, dataset.samples, thresholds)
        on_new = replay_rows(engine, after, present, dataset.samples, thresholds)
        known = side_by_side(
            measures.with_statuses(on_new, now.by_fault), found_on="old", replayed_on="new"
        )
        known[["old_verdict", "old_detections"]] = on_old[["replay_verdict", "replay_detections"]]
        known = pd.concat([known, gone.assign(status=measures.RETIRED)])
        listed = pd.concat([known, side_by_side(appeared, found_on="new", replayed_on="old")])
        failures = smallest_first(listed[[*COMPARED, "origin", "status"]])
        result.table("failures", failures)
        result.table("objects", paired)
        by_fault = measures.pair_objects(was.by_fault, now.by_fault)
        result.table("by_fault", by_fault)
        if background.history and background.catalogue:
            lineage = map(read_catalogue, (background.history, background.catalogue))
            result.table("history", pd.concat(lineage).drop_duplicates("id"))

        controls = {}
        for name, control in trained_alike.items():
            objects = search_images(engine, control, samples, plan).objects
            controls[name] = measures.compare_fresh_searches(
                measures.pair_objects(objects, now.objects)
            )
        origins = dict.fromkeys(["held_out", *known["origin"]])
        result.summarise(
            {
                "fresh_search": measures.compare_fresh_searches(paired),
                "by_fault": measures.compare_faults(by_fault, failures),
                "controls": controls,
                "replay": {
                    o: measures.count_statuses(known[known["origin"] == o]) for o in origins
                },
                "new_failures": len(appeared),
                "clean": measures.compare_clean_images(paired),
                "old": before.provenance(),
                "new": after.provenance(),
                "data": describe_data(data, samples, dataset),
                "notes": [
                    *notes,
                    *caveats(was.objects, samples, before),
                    *caveats(now.objects, samples, after),
                ],
                **plan.recorded(),
                **context.recorded("search", "patch", "verdicts", "model"),
            }
        )
        write_audit_page(result, dataset, out)
    return result.summary
