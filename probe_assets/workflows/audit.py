"""`probe audit`: which of an old model's failures a new one fixes, and what it breaks instead."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from probe_assets.analysis import audit as measures
from probe_assets.analysis.catalogue import FAILURES, OBJECT_KEY, smallest_first
from probe_assets.analysis.robustness import hold_curve
from probe_assets.core.errors import ProbeError
from probe_assets.core.store import Summary
from probe_assets.core.verdicts import Verdict
from probe_assets.datasets.dataset import content_digest
from probe_assets.datasets.reader import read_dataset
from probe_assets.detectors.model import find_model
from probe_assets.report.gallery import make_gallery
from probe_assets.report.page import Section, write_page
from probe_assets.report.sections import frame_table, gallery_section, hold_section
from probe_assets.workflows.context import Context
from probe_assets.workflows.lineage import unseen_images, with_objects
from probe_assets.workflows.replaying import on_images, read_catalogue, replay_rows
from probe_assets.workflows.searching import pick_labelled, search_images

_COLUMNS = [
    *(column for column in FAILURES if column not in ("detections", "confidence", "iou")),
    "origin",
    "status",
    "old_verdict",
    "new_verdict",
    "old_detections",
    "new_detections",
]


def audit(
    old: str | Path,
    new: str | Path,
    data: Path,
    out: Path,
    context: Context,
    given: Sequence[Path] = (),
    trained_on: Path | None = None,
) -> Summary:
    """`given` and `trained_on` are earlier catalogues, replayed beside the held-out failures."""
    settings, thresholds = context.settings, context.settings.verdicts
    models = [find_model(name, settings.model) for name in (old, new)]
    stored = [read_catalogue(path).assign(origin="given") for path in given]
    if trained_on:
        stored.append(read_catalogue(trained_on).assign(origin="trained_on"))
    dataset = read_dataset(data, context.progress)
    held_out, notes = unseen_images(dataset, settings.search.split, models, context.progress)
    earlier = [on_images(catalogue, dataset.samples) for catalogue in stored]
    if gone := sum(map(len, stored)) - sum(map(len, earlier)):
        notes.append(
            f"{gone} given failures are not replayed: their object is not in this dataset."
        )

    with context.producing(out, "audit") as (result, engine):
        before, after = (engine.load(model, dataset.names) for model in models)
        picked = pick_labelled(held_out, settings.search.images, settings.seed)
        samples = with_objects(picked, [before, after])
        now = search_images(engine, after, samples, settings, settings.search)
        was = search_images(engine, before, samples, settings, settings.search)
        paired = measures.pair_objects(was.objects, now.objects)
        if paired.empty:
            cause = f"shares no labelled class with {old}"
            raise ProbeError(new, cause, "Map their names under `model.classes`.")

        on_old = replay_rows(engine, before, now.failures, samples, thresholds)
        appeared = measures.new_failures(on_old)
        known = pd.concat([was.failures.assign(origin="held_out"), *earlier])
        known = replay_rows(engine, after, known, dataset.samples, thresholds)
        known = measures.with_statuses(known, now.objects)
        listed = [
            _sided(known, found_on="old", replayed_on="new"),
            _sided(appeared, found_on="new", replayed_on="old"),
        ]
        failures = smallest_first(pd.concat(listed)[_COLUMNS])
        result.table("failures", failures)
        result.table("objects", paired)

        origins = ["held_out", *["trained_on"] * bool(trained_on), *["given"] * bool(given)]
        fresh = measures.compare_fresh_searches(paired)
        result.summarise(
            {
                "fresh_search": fresh,
                "replay": {
                    o: measures.count_statuses(known[known["origin"] == o]) for o in origins
                },
                "new_failures": len(appeared),
                "clean": measures.compare_clean_images(paired),
                "old": before.provenance(),
                "new": after.provenance(),
                "data": {"name": str(data), "sha256": content_digest(samples, dataset.names)},
                "notes": notes,
                **context.recorded("search", "patch", "verdicts", "model"),
            }
        )

        shown = failures[failures["origin"] != "trained_on"]
        sections = [
            hold_section(
                {side: hold_curve(measures.one_side(paired, side)) for side in ("old", "new")},
                {side: fresh[side] for side in ("old", "new")},
            ),
            *_lost_objects(paired),
            *gallery_section(
                "Failures",
                "Reopened means that the old patch no longer works, but the fresh search found one "
                "at most twice its budget; new, that only the new model fails.",
                make_gallery(shown, dataset, thresholds.confidence),
            ),
        ]
        write_page(result, f"{new} against {old}", sections)
    return result.summary


def _sided(replayed: pd.DataFrame, *, found_on: str, replayed_on: str) -> pd.DataFrame:
    return replayed.assign(
        **{f"{found_on}_{column}": replayed[column] for column in ("verdict", "detections")},
        **{f"{replayed_on}_{c}": replayed[f"replay_{c}"] for c in ("verdict", "detections")},
    )


def _lost_objects(paired: pd.DataFrame) -> list[Section]:
    was, now = (paired[f"clean_verdict_{side}"] == Verdict.CORRECT for side in ("old", "new"))
    lost = paired[was & ~now][[*OBJECT_KEY, "true_class", "clean_verdict_new"]]
    how = "Objects that the old model gets right with no patch at all, and the new one does not."
    return [Section("Lost on clean images", how, tables=[frame_table(lost)])] if len(lost) else []
