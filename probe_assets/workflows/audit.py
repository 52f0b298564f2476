"""`probe audit`: show which of an old model's failures a new one fixes, and what it breaks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated

import pandas as pd

from probe_assets.analysis import audit as measures
from probe_assets.analysis.audit_result import AuditResult, conclude_audit
from probe_assets.analysis.cameras import compare_on_camera
from probe_assets.analysis.caveats import caveats
from probe_assets.analysis.ranking import one_a_place
from probe_assets.analysis.stored import Stored
from probe_assets.catalogue.columns import (
    CLEAN_FAILURES,
    CLEAN_SPURIOUS,
    COMPARED,
    OBJECT_KEY,
    smallest_first,
)
from probe_assets.catalogue.reading import read_catalogue
from probe_assets.catalogue.relocation import relocate
from probe_assets.catalogue.replay import replay_rows, side_by_side
from probe_assets.core.errors import ProbeError
from probe_assets.core.paths import shown_path
from probe_assets.core.verdicts import Verdict
from probe_assets.datasets.cases import CHOSEN_BY_HAND, read_cases
from probe_assets.datasets.cases import Cases as FieldCases
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.marks import is_marked_held_out
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import pick_labelled
from probe_assets.detectors.model import Model as FoundModel
from probe_assets.detectors.model import find_model
from probe_assets.evaluation.accuracy import with_faint_detections
from probe_assets.evaluation.named_sets import read_test_sets
from probe_assets.evaluation.predictions import predict
from probe_assets.execution.context import Context, data_record
from probe_assets.execution.lineage import lineage_of, unseen_images, with_objects
from probe_assets.faults.registry import choose_faults
from probe_assets.report.pages.audit import write_audit_page
from probe_assets.search.clean_failures import CleanTables, clean_tables
from probe_assets.search.plan import SearchPlan, median_side_share
from probe_assets.search.tables import search_images
from probe_assets.workflows.command import Command, Stage
from probe_assets.workflows.command.inputs import (
    Cases,
    Data,
    Failures,
    From,
    Model,
    NamedTestSets,
    Parent,
)
from probe_assets.workflows.search import FLAGS, SECTIONS, pick_backgrounds

_REPLAYED = ["replay_verdict", "replay_detections"]
_NONE_HELD_OUT = (
    "No field case is held out and unseen by both models, so nothing measures the gain on their "
    "camera. Mark a few as `held_out` in cases.csv before the retrain."
)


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
    old: Parent,
    new: Model,
    data: Data,
    out: Path,
    context: Context,
    failures: Failures = (),
    cases: Cases = (),
    test_sets: NamedTestSets = None,
    background: Annotated[Background | None, From.AUDIT_BACKGROUND] = None,
) -> AuditResult:
    settings, thresholds, progress = context.settings, context.settings.verdicts, context.progress
    background = background or Background()
    faults = choose_faults(settings.search.faults, settings.search.fault_limits, Path.cwd())
    models = [find_model(name, settings.model) for name in (old, new)]
    sources = [("earlier", background.history), ("trained_on", background.trained_on)]
    sources += [("given", path) for path in failures]
    earlier = [read_catalogue(path).assign(origin=origin) for origin, path in sources if path]
    dataset = read_dataset(data, progress, split=settings.search.split)
    held_out, notes = unseen_images(dataset, settings.search.split, models, progress)
    named_sets = read_test_sets(test_sets, models, progress, dataset)
    given = read_cases(cases, dataset, progress)
    new_camera = _held_out_cases(given, models)
    notes += [note for one in named_sets for note in one.notes]
    notes += [_NONE_HELD_OUT] * bool(given.members and not new_camera)
    notes += [CHOSEN_BY_HAND] * (not all(map(is_marked_held_out, new_camera)))
    plan = SearchPlan(settings, settings.search, faults, median_side_share(dataset.samples))

    with context.producing(out, "audit") as (writer, engine):
        before, after = (engine.load(model, dataset.names) for model in models)
        controls = {
            name: engine.load(find_model(weights, settings.model), dataset.names)
            for name, weights in background.controls.items()
        }
        plan = plan.for_models(before, after, *controls.values())
        picked = pick_labelled(held_out, settings.search.images, settings.seed)
        samples = with_objects(picked, [before, after])
        now, was = (search_images(engine, model, samples, plan) for model in (after, before))
        paired = measures.pair_objects(was.objects, now.objects)
        if paired.empty:
            cause = f"shares no labelled class with {old}"
            raise ProbeError(new, cause, "Map their names under `model.classes`.")

        replay = partial(replay_rows, engine, samples=dataset.samples, thresholds=thresholds)
        fresh = side_by_side(replay(before, now.failures), found_on="new", replayed_on="old")
        appeared = measures.new_failures(fresh)
        known = pd.concat([was.failures.assign(origin="held_out"), *earlier], ignore_index=True)
        known = known[(known["origin"] != "earlier") | ~known["id"].duplicated()]
        present, gone = relocate(known, dataset)
        # Both are replayed, for an ancestor's stored detections would pass for the old model's.
        on_old = replay(before, present)
        known = measures.with_statuses(replay(after, present), now.by_fault, faults.everyday)
        for side, rows in zip(measures.SIDES, (on_old, known), strict=True):
            known[[f"{side}_verdict", f"{side}_detections"]] = rows[_REPLAYED]
        known = pd.concat([known, gone.assign(status=measures.RETIRED)])
        listed = pd.concat([known, appeared])[[*COMPARED, "origin", "status", "reopened_by"]]

        untouched = [*samples, *pick_backgrounds(held_out, settings)]
        clean_old, clean = (
            clean_tables(predict(engine, m, untouched), thresholds) for m in (before, after)
        )
        by_fault = measures.pair_objects(was.by_fault, now.by_fault)
        writer.table("failures", smallest_first(listed))
        writer.table(measures.REOPENING, fresh[fresh["id"].isin(known["reopened_by"])][COMPARED])
        writer.table(CLEAN_FAILURES, _lost(clean_old, clean))
        writer.table(CLEAN_SPURIOUS, clean.spurious)
        writer.table("objects", paired)
        writer.table("by_fault", by_fault)
        if background.history and background.catalogue:
            lineage = map(read_catalogue, (background.history, background.catalogue))
            writer.table("history", pd.concat(lineage).drop_duplicates("id"))

        faint = [find_model(name, with_faint_detections(settings.model)) for name in (old, new)]
        on_camera = partial(compare_on_camera, engine, faint, thresholds)
        result = AuditResult(
            old=before.record(),
            new=after.record(),
            data=data_record(data, samples, dataset),
            fresh_search=measures.compare_fresh_searches(paired),
            by_fault={
                str(name): measures.compare_fault(rows, listed, len(faults.names))
                for name, rows in by_fault.groupby("fault", sort=False)
            },
            controls={
                name: measures.compare_fresh_searches(measures.pair_objects(objects, now.objects))
                for name, control in controls.items()
                for objects in [search_images(engine, control, samples, plan).objects]
            },
            replay={
                origin: measures.count_statuses(known[known["origin"] == origin])
                for origin in dict.fromkeys(["held_out", *known["origin"]])
            },
            new_failures=len(appeared),
            clean=measures.compare_clean_images(paired),
            false_detections=measures.compare_counts(clean_old.spurious, clean.spurious, untouched),
            spurious=measures.compare_counts(
                one_a_place(was.spurious), one_a_place(now.spurious), samples
            ),
            cases=[*map(shown_path, cases)],
            new_camera=on_camera(cases, given.names, new_camera) if new_camera else None,
            old_camera=on_camera([data], dataset.names, held_out) if new_camera else None,
            by_test_set={
                one.name: on_camera([one.data], one.dataset.names, one.samples)
                for one in named_sets
            },
            notes=[
                *notes,
                *caveats(was.objects, samples, before),
                *caveats(now.objects, samples, after),
            ],
            **plan.recorded(),
            **context.recorded(*SECTIONS),
        )
        stored = Stored.by(writer, out, data, dataset, result)
        result = conclude_audit(result, stored)
        write_audit_page(writer, result, stored)
        return writer.record(result)


COMMAND = Command(
    audit,
    example="probe audit last-week.pt best.pt data.yaml --out audited",
    settings=("seed", *SECTIONS),
    flags=FLAGS,
    stage=Stage("Which of its parent's failures a version fixes, and what it breaks instead."),
)


def _held_out_cases(cases: FieldCases, models: Sequence[FoundModel]) -> list[Sample]:
    samples = [case.sample for case in cases.members if case.held_out]
    for model in models:
        samples = lineage_of(model).unseen(samples)
    return samples


def _lost(old: CleanTables, new: CleanTables) -> pd.DataFrame:
    """The objects that only the old model gets right with no fault."""
    was = old.objects.loc[old.objects["verdict"] == Verdict.CORRECT]
    outcome = was.set_index(OBJECT_KEY)[["verdict", "detections"]].add_prefix("replay_")
    lost = new.wrong.join(outcome, on=OBJECT_KEY, how="inner")
    return side_by_side(lost, found_on="new", replayed_on="old")[COMPARED].assign(
        status=measures.NEW
    )
