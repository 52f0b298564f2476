"""`probe search`: find the mildest faults that break a model, and catalogue them.
No labels are needed."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from probe_assets.analysis.caveats import caveats
from probe_assets.analysis.guard import guard
from probe_assets.analysis.ranking import NamedFailure, one_a_place
from probe_assets.analysis.robustness import hold_curve, score_by, score_fault, score_objects
from probe_assets.analysis.search_result import MOST_NAMED, SearchResult, conclude_search
from probe_assets.analysis.stored import Stored
from probe_assets.analysis.suites import catalogue_suites
from probe_assets.catalogue.columns import CLEAN_FAILURES, CLEAN_SPURIOUS, with_fault_and_size
from probe_assets.catalogue.reading import read_catalogue
from probe_assets.core.errors import ProbeError
from probe_assets.core.verdicts import FAILURE_TYPES
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import pick, pick_labelled
from probe_assets.detectors.model import find_model
from probe_assets.evaluation.predictions import predict
from probe_assets.execution.context import Context, data_record
from probe_assets.execution.lineage import unseen_images
from probe_assets.faults.patch import PATCH, patches_from_json
from probe_assets.faults.protocol import Candidate
from probe_assets.faults.registry import choose_faults
from probe_assets.report.pages.search import write_search_page
from probe_assets.search.clean_failures import clean_tables
from probe_assets.search.own_labels import labelled_by_model
from probe_assets.search.plan import SearchPlan, median_side_share
from probe_assets.search.tables import search_images
from probe_assets.settings.root import Settings
from probe_assets.workflows.command import Command, Stage, flags
from probe_assets.workflows.command.inputs import Data, Input, Model

SECTIONS = ("search", "patch", "verdicts", "model")
FLAGS = (
    *(flag("search") for flag in (flags.split, flags.images, flags.faults, flags.method)),
    *(flags.evaluations("search"), flags.patches("search"), flags.SEED, *flags.RUNNING),
)
_NO_LABELS = (
    "These images have no labels, so each fault is judged by what the model finds on the untouched "
    "image at a confidence of {:g} or more; {} of {} images have such a detection. Objects that it "
    "never finds are not counted, so this score compares neither models nor cameras. To compare "
    "two sets of frames, use `probe drift`."
)


def search(
    model: Model,
    data: Data,
    out: Path,
    context: Context,
    warm_start: Annotated[
        Path | None, Input("DIR", "Try an earlier search's patches first.")
    ] = None,
) -> SearchResult:
    settings, wanted = context.settings, context.settings.search
    faults = choose_faults(wanted.faults, wanted.fault_limits, Path.cwd())
    found = find_model(model, settings.model)
    earlier = _earlier_patches(warm_start, wanted.method) if warm_start else {}
    dataset = read_dataset(data, context.progress, need_labels="if_any", split=wanted.split)
    is_labelled = bool(dataset.names)
    held_out, notes = unseen_images(dataset, wanted.split, [found], context.progress)
    samples = (pick_labelled if is_labelled else pick)(held_out, wanted.images, settings.seed)
    backgrounds = pick_backgrounds(held_out, settings) if is_labelled else []
    if warm_start:
        notes.append("This search had a warm start, so compare its score with no other.")

    with context.producing(out, "search") as (writer, engine):
        loaded = engine.load(found, dataset.names)
        if not is_labelled:
            dataset = labelled_by_model(engine, loaded, dataset, samples, wanted.label_confidence)
            counts = len(dataset.samples), len(samples)
            notes.insert(0, _NO_LABELS.format(wanted.label_confidence, *counts))
            samples = list(dataset.samples)
        plan = SearchPlan(settings, wanted, faults, median_side_share(dataset.samples), earlier)
        plan = plan.for_models(loaded)
        tables = search_images(engine, loaded, samples, plan, announces_first=True)
        failures = tables.failures.assign(labelled=is_labelled)
        # Where the model's own detections are the labels, none of them shows a real failure.
        judged = [*samples, *backgrounds] * is_labelled
        clean = clean_tables(predict(engine, loaded, judged), settings.verdicts)
        more = {"failures": failures, "hold_curve": hold_curve(tables.objects)}
        more |= {CLEAN_FAILURES: clean.wrong, CLEAN_SPURIOUS: clean.spurious}
        for name, table in (vars(tables) | more).items():
            writer.table(name, table)

        objects, verdicts, spurious = tables.objects, failures["verdict"], tables.spurious
        causes = with_fault_and_size(spurious)["fault"]
        result = SearchResult(
            **dict(score_objects(objects)),
            **tables.images[["evaluations", "draws", "reference_passes"]].sum(),
            model=loaded.record(),
            data=data_record(data, samples, dataset),
            labelled=is_labelled,
            warm_start=warm_start is not None,
            images=len(tables.images),
            out_of_scope=sum(len(sample.truth) for sample in samples) - len(objects),
            clean_failures=len(clean.wrong),
            clean_failures_by_type=Counter(clean.wrong["verdict"]),
            first_clean_failures=[
                *map(NamedFailure.of, clean.wrong.head(MOST_NAMED).to_dict("records"))
            ],
            false_detections=len(clean.spurious) if is_labelled else None,
            backgrounds=len(backgrounds),
            failures=len(verdicts),
            failures_by_type={str(kind): (verdicts == kind).sum() for kind in FAILURE_TYPES},
            spurious=len(one_a_place(spurious)),
            spurious_by_fault={n: len(one_a_place(spurious[causes == n])) for n in faults.names},
            most_broken_at_once=tables.images["most_broken"].max(),
            by_fault={
                str(n): score_fault(rows)
                for n, rows in tables.by_fault.groupby("fault", sort=False)
            },
            by_class=score_by(objects, "true_class"),
            by_size=score_by(objects, "size"),
            quality=guard(catalogue_suites(failures, dataset), writer, out, context),
            notes=[*notes, *caveats(objects, samples, loaded)],
            **plan.recorded(),
            **context.recorded(*SECTIONS),
        )
        stored = Stored.by(writer, out, data, dataset, result)
        result = conclude_search(result, stored)
        write_search_page(writer, result, stored)
        return writer.record(result)


COMMAND = Command(
    search,
    example="probe search best.pt data.yaml --out found",
    settings=("seed", *SECTIONS),
    flags=FLAGS,
    stage=Stage("The failure catalogue and robustness score, on held-out images."),
)


def pick_backgrounds(samples: Sequence[Sample], settings: Settings) -> list[Sample]:
    """They have nothing to break, but a false detection may lie in them."""
    empty = (sample for sample in samples if not len(sample.truth))
    return pick(empty, settings.search.images, settings.seed)


def _earlier_patches(catalogue: Path, method: str) -> dict[str, tuple[Candidate, ...]]:
    if method != "guided":
        cause = f"`{method}` stays as the paper defines it, from a uniform start"
        raise ProbeError("--warm-start", cause, "Use --method guided.")
    failures = read_catalogue(catalogue)
    return {
        str(sha256): tuple(map(patches_from_json, rows["perturbation"].unique()))
        for sha256, rows in failures[failures["kind"] == PATCH].groupby("image_sha256")
    }
