"""`probe gate`: may a candidate replace the baseline?"""

from collections.abc import Sequence
from dataclasses import replace
from operator import add
from pathlib import Path

import pandas as pd

from probe_assets.catalogue.columns import CLEAN_FAILURES, CLEAN_SPURIOUS, FAILURES, gather
from probe_assets.catalogue.reading import read_catalogue
from probe_assets.catalogue.relocation import relocate
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.cases import read_cases
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.reader import read_dataset
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context, describe_data
from probe_assets.execution.lineage import unseen_images, with_objects
from probe_assets.faults.registry import ChosenFaults, choose_faults
from probe_assets.gate.checks.metamorphic import gate_scenarios
from probe_assets.gate.comparison import Comparison
from probe_assets.gate.field_cases import gate_cases
from probe_assets.gate.floors import plan_floors
from probe_assets.gate.judging import judge_candidate
from probe_assets.gate.scope import count_unjudged, refuse_near_names
from probe_assets.report.case_sections import cases_gallery
from probe_assets.report.commands import Replays, commands_after
from probe_assets.report.pages.gate import GatePage, write_gate_page
from probe_assets.search.plan import SearchPlan, median_side_share
from probe_assets.settings.waivers import read_waivers
from probe_assets.storage.results import Summary

_NAMED_A_CHECK = 5


def gate(
    candidate: str | Path,
    baseline: str | Path,
    data: Path,
    out: Path,
    context: Context,
    *,
    earlier: Sequence[Path] = (),
    waiver_file: Path | None = None,
    lineage: Path | None = None,
    cache: Path | None = None,
    case_data: Sequence[Path] = (),
) -> Summary:
    """`earlier` are catalogues; those of their failures that the baseline withstands are fixed.

    `lineage` is one more, from a project, whose failures may all have been retired since.
    """
    settings, context = context.settings, _with_cache(context, cache, out)
    faults, everyday = (
        choose_faults(names, settings.search.fault_limits, Path.cwd())
        for names in (settings.search.faults, ["everyday"])
    )
    gate_scenarios(settings)  # A wrong name is refused now, not when its check's turn comes.
    models = [find_model(name, settings.model) for name in (baseline, candidate)]
    waivers = read_waivers(waiver_file) if waiver_file else ()
    catalogues = {path: read_catalogue(path) for path in (*earlier, lineage) if path}
    dataset = read_dataset(data, context.progress, split=settings.gate.split)
    held_out, notes = unseen_images(dataset, settings.gate.split, models, context.progress)
    history = _history([*catalogues.values()], dataset, held_out, notes)
    for path in earlier:
        if len(catalogues[path]) and not catalogues[path]["id"].isin(history["id"]).any():
            cause = "none of its failures is on a held-out image of this dataset"
            raise ProbeError(path, cause, "Give the dataset and --split that it was made on.")
    cases = read_cases(case_data, dataset, context.progress)
    if settings.gate.cases_must_pass and not cases.members:
        remedy = "Give them with --cases or, in a project, `probe cases add`."
        raise ProbeError("gate.cases_must_pass", "is set, but there are no field cases", remedy)
    floors = plan_floors(settings, held_out, dataset.names)

    with context.producing(out, "gate") as (result, engine):
        old, new = (engine.load(model, dataset.names) for model in models)
        for model in (old, new):
            refuse_near_names(held_out, model)
        with_objects(held_out, [old])  # Refuses images with nothing to lose.
        plan = SearchPlan(
            settings, settings.gate, ChosenFaults(), median_side_share(dataset.samples)
        ).for_models(old, new)
        drawn = faults.everyday or everyday.everyday
        comparison = Comparison(engine, old, new, held_out, history, plan, drawn)
        gated = gate_cases(comparison, cases, waivers)
        judged = judge_candidate(comparison, faults, floors, waivers, gated.rules)

        failures, spurious, pairs = judged.failures, judged.spurious, judged.pairs
        result.table("pairs", pairs.table())
        result.table("failures", failures)
        result.table("spurious", spurious)
        for name, table in zip((CLEAN_FAILURES, CLEAN_SPURIOUS), gated.tables, strict=True):
            result.table(name, table)
        covered = [*map(add, pairs.count_waived(), gated.waived)]
        of_cases = [table.assign(check="cases") for table in gated.failing]
        if unused := covered.count(0):
            notes.append(f"{unused} of {len(waivers)} waivers match nothing that was checked.")
        result.summarise(
            {
                "verdict": judged.verdict,
                "identical": comparison.are_identical,
                "rules": judged.rules,
                "checks": judged.outcomes,
                "unjudged": count_unjudged(held_out, [old, new]),
                "field_cases": gated.states,
                "waivers": [
                    waiver.model_dump() | {"covers": count}
                    for waiver, count in zip(waivers, covered, strict=True)
                ],
                "faults": faults.names,
                "images": len(held_out),
                "images_searched": pairs.measured["search"],
                "baseline": old.provenance(),
                "candidate": new.provenance(),
                "data": describe_data(data, held_out, dataset),
                "notes": notes,
                **plan.recorded(),
                **context.recorded("gate", "metamorphic", "patch", "verdicts", "model"),
            }
        )
        replays = Replays.of(out, result.summary)
        named = [*_named(of_cases[0], of_cases[1], replays), *_named(failures, spurious, replays)]
        result.summarise({"regressions": named})
        failing, still_open = (
            cases_gallery(tables, cases, settings.verdicts.confidence, replays)
            for tables in (gated.failing, gated.tables)
        )
        options = {
            "failures": [
                p for p, rows in catalogues.items() if rows["id"].isin(history["id"]).any()
            ],
            "waivers": [waiver_file] if waiver_file else [],
            "cases": [*case_data],
        }
        draws = settings.model_dump(mode="json", include={"search": {"fault_limits", "draws"}})
        commands = commands_after(result, out, draws)
        page = GatePage(result.summary, result.folder, out, dataset, commands, options, failing)
        write_gate_page(result, page, still_open)
    return result.summary


def _with_cache(context: Context, cache: Path | None, out: Path) -> Context:
    if cache is None:
        return context
    if cache.is_file() or cache.resolve().is_relative_to(out.resolve()):
        cause = "is a file" if cache.is_file() else "is inside --out, which each run replaces"
        raise ProbeError(cache, cause, "Give --cache a folder of its own.")
    return replace(context, state=cache)


def _history(
    catalogues: Sequence[pd.DataFrame],
    dataset: Dataset,
    held_out: Sequence[Sample],
    notes: list[str],
) -> pd.DataFrame:
    stored = pd.concat([gather([], [], "", FAILURES), *catalogues])[list(FAILURES)]
    stored = stored.drop_duplicates("id")
    present, _ = relocate(stored, dataset)
    present = present[present["image"].isin([sample.name for sample in held_out])]
    if left_out := len(stored) - len(present):
        notes.append(
            f"{left_out} earlier failures are left out: their object is not held out here."
        )
    return present


def _named(failures: pd.DataFrame, spurious: pd.DataFrame, replays: Replays) -> list[Summary]:
    rows = pd.concat([failures, spurious.rename(columns={"detected_class": "true_class"})])
    return [
        {
            "check": row["check"],
            "id": row["id"],
            "image": row["image"],
            "object": None if pd.isna(row["object"]) else int(row["object"]),
            "class": row["true_class"],
            "verdict": row["verdict"],
            "fault": row["kind"],
            "description": row["description"],
            "replay": replays.command(row["id"]),
        }
        for row in rows.groupby("check").head(_NAMED_A_CHECK).to_dict("records")
    ]
