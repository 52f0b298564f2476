"""`probe gate`: exit 1 if a candidate is worse than the baseline, and 2 if that cannot be told."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import pandas as pd

from probe_assets.advice.commands import commands_after
from probe_assets.advice.steps import first_steps
from probe_assets.analysis.gate_pairs import break_down
from probe_assets.catalogue.columns import FAILURES, gather
from probe_assets.catalogue.reading import read_catalogue
from probe_assets.catalogue.relocation import relocate
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.cases import read_cases
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.reader import read_dataset
from probe_assets.detectors.model import Model as FoundModel
from probe_assets.detectors.model import find_model
from probe_assets.evaluation.named_sets import NamedTestSet, read_test_sets
from probe_assets.execution.context import Context, data_record
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.lineage import unseen_images, with_objects
from probe_assets.faults.registry import ChosenFaults, choose_faults
from probe_assets.gate.advice import how_to_settle, next_steps
from probe_assets.gate.checks.metamorphic import gate_scenarios
from probe_assets.gate.classes import refuse_near_names
from probe_assets.gate.comparison import Comparison
from probe_assets.gate.floors import plan_floors
from probe_assets.gate.judging import judge_candidate
from probe_assets.gate.pairs import Pairs
from probe_assets.gate.records import INCONCLUSIVE
from probe_assets.gate.result import GateResult
from probe_assets.report.pages.gate import VERDICT_FILES, write_gate_page
from probe_assets.search.plan import SearchPlan, median_side_share
from probe_assets.settings.waivers import read_waivers
from probe_assets.storage.results import SUMMARY, stored_kind, write_atomically
from probe_assets.workflows.command import Command, Stage, flags
from probe_assets.workflows.command.inputs import (
    Baseline,
    Cases,
    Data,
    Failures,
    From,
    Input,
    Model,
    NamedTestSets,
)

_WAIVERS = Input("FILE", "Accepted failures; in a project, waivers.yaml.")
_CACHE = Input("DIR", "Keep both models' measurements here, for reuse.")
_SETTINGS = ("gate", "metamorphic", "patch", "verdicts", "model")


def gate(
    candidate: Model,
    baseline: Baseline,
    data: Data,
    out: Path,
    context: Context,
    failures: Failures = (),
    waivers: Annotated[Path | None, _WAIVERS, From.WAIVERS] = None,
    cache: Annotated[Path | None, _CACHE] = None,
    cases: Cases = (),
    test_sets: NamedTestSets = None,
    lineage: Annotated[Path | None, From.BASELINE_HISTORY] = None,
) -> GateResult:
    """`failures` are catalogues; those of their rows that the baseline withstands are fixed.

    `lineage` is one more, from a project, whose failures may all have been retired since.
    """
    settings, context = context.settings, _with_cache(context, cache, out)
    faults, everyday = (
        choose_faults(names, settings.search.fault_limits, Path.cwd())
        for names in (settings.search.faults, ["everyday"])
    )
    gate_scenarios(settings)  # A wrong name is refused now, not when its check's turn comes.
    models = [find_model(name, settings.model) for name in (baseline, candidate)]
    waived = read_waivers(waivers) if waivers else ()
    dataset = read_dataset(data, context.progress, split=settings.gate.split)
    held_out, notes = unseen_images(dataset, settings.gate.split, models, context.progress)
    history, catalogues = _history(failures, lineage, dataset, held_out, notes)
    named_sets = read_test_sets(test_sets, models, context.progress, dataset)
    field = read_cases(cases, dataset, context.progress)
    if settings.gate.cases_must_pass and not field.members:
        remedy = "Give them with --cases or, in a project, `probe cases add`."
        raise ProbeError("gate.cases_must_pass", "is set, but there are no field cases", remedy)
    floors = plan_floors(settings, held_out, dataset.names)

    with context.producing(out, "gate") as (writer, engine):
        old, new = _load(engine, models, dataset, held_out)
        with_objects(held_out, [old])  # Refuses images with nothing to lose.
        side_share = median_side_share(dataset.samples)
        plan = SearchPlan(settings, settings.gate, ChosenFaults(), side_share).for_models(old, new)
        drawn, record = faults.everyday or everyday.everyday, data_record(data, held_out, dataset)
        main = Comparison(engine, old, new, held_out, record, history, plan, drawn)
        others = {one.name: _on_test_set(main, one) for one in named_sets}
        pairs = Pairs(dict([(None, main), *others.items()]), waived)

        recorded = context.recorded(*_SETTINGS) | plan.recorded()
        limits = settings.model_dump(mode="json", include={"search": {"fault_limits"}})
        names = [model.name for model in models]
        commands = commands_after(writer, out, data, names, recorded["settings"] | limits)
        result, tables = judge_candidate(pairs, faults, floors, field, commands.replay, **recorded)
        for name, table in tables.items():
            writer.table(name, table)

        notes += [note for one in named_sets for note in one.notes]
        if unused := sum(not one.covers for one in result.waivers):
            notes.append(f"{unused} of {len(waived)} waivers match nothing that was checked.")
        sets = [f"{name}={one.data.name}" for name, one in others.items()]
        options = {"failures": catalogues, "waivers": waivers, "cases": [*cases], "test_set": sets}
        steps = first_steps(next_steps(result, commands, dataset, options | {"cache": cache}))
        found = break_down(tables["pairs"], main.clean[0].objects, held_out)
        result = result.model_copy(update=found | {"next_steps": steps, "notes": notes})
        images = [*held_out, *field.samples, *(s for one in named_sets for s in one.samples)]
        shown = replace(dataset, samples=tuple(images))
        write_gate_page(writer, result, main, shown, commands.replay)
        return writer.record(result)


def withdraw_verdict(out: Path) -> None:
    """Before a run, so that an earlier pass cannot outlive it. Earlier failures still replay."""
    if stored_kind(out) != "gate":
        return
    stored = json.loads((out / SUMMARY).read_bytes())
    for name in VERDICT_FILES.intersection(stored.get("files", ())):
        (out / name).unlink(missing_ok=True)
    kept = "format_version", "kind", "skipped", "files", "baseline", "candidate", "data", "settings"
    summary = {key: stored[key] for key in kept if key in stored}
    summary |= {"verdict": None, "checks": []}
    write_atomically(out / SUMMARY, json.dumps(summary, indent=2).encode())


COMMAND = Command(
    gate,
    example="probe gate best.pt last-week.pt data.yaml --out gated",
    settings=("seed", *_SETTINGS, "search.faults", "search.fault_limits"),
    flags=(
        flags.split("gate"),
        flags.images("gate", "The most images to search and transform."),
        flags.faults("search"),
        flags.method("gate"),
        flags.evaluations("gate")._replace(help="Patches to try on each image."),
        flags.patches("gate"),
        flags.SEED,
        *flags.RUNNING,
    ),
    stage=Stage(
        "Whether the version may replace its baseline, and what it lost.",
        check="Is it no worse than its baseline?",
        check_name="no_regression",
    ),
    before=withdraw_verdict,
    errors=lambda result: (
        [f"the gate is inconclusive. {how_to_settle(result)}"]
        if result.verdict == INCONCLUSIVE
        else []
    ),
)


def _with_cache(context: Context, cache: Path | None, out: Path) -> Context:
    if cache is None:
        return context
    if cache.is_file() or cache.resolve().is_relative_to(out.resolve()):
        cause = "is a file" if cache.is_file() else "is inside --out, which each run replaces"
        raise ProbeError(cache, cause, "Give --cache a folder of its own.")
    return replace(context, state=cache)


def _load(
    engine: Engine, models: Sequence[FoundModel], dataset: Dataset, samples: Sequence[Sample]
) -> list[LoadedModel]:
    loaded = [engine.load(model, dataset.names) for model in models]
    for model in loaded:
        refuse_near_names(samples, model)
    return loaded


def _on_test_set(main: Comparison, one: NamedTestSet) -> Comparison:
    old, new = _load(
        main.engine, [loaded.model for loaded in main.models], one.dataset, one.samples
    )
    data = data_record(one.data, one.samples, one.dataset)
    return replace(main, baseline=old, candidate=new, held_out=one.samples, data=data)


def _history(
    given: Sequence[Path],
    lineage: Path | None,
    dataset: Dataset,
    held_out: Sequence[Sample],
    notes: list[str],
) -> tuple[pd.DataFrame, list[Path]]:
    """The earlier failures that lie on held-out images, and the catalogues that have any."""
    catalogues = {path: read_catalogue(path) for path in (*given, lineage) if path}
    stored = pd.concat([gather([], [], "", FAILURES), *catalogues.values()])[list(FAILURES)]
    stored = stored.drop_duplicates("id")
    present, _ = relocate(stored, dataset)
    present = present[present["image"].isin([sample.name for sample in held_out])]
    if left_out := len(stored) - len(present):
        notes.append(
            f"{left_out} earlier failures are left out: their object is not held out here."
        )
    used = [path for path, rows in catalogues.items() if rows["id"].isin(present["id"]).any()]
    for path in (path for path in given if len(catalogues[path]) and path not in used):
        cause = "none of its failures is on a held-out image of this dataset"
        raise ProbeError(path, cause, "Give the dataset and --split that it was made on.")
    return present, used
