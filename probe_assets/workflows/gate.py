"""`probe gate`: is a candidate worse than the baseline, beyond doubt and beyond tolerance?"""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from probe_assets.catalogue.columns import COMPARED, FAILURES, gather
from probe_assets.catalogue.reading import read_catalogue
from probe_assets.catalogue.relocation import relocate
from probe_assets.catalogue.replay import replay_rows, side_by_side
from probe_assets.core.errors import ProbeError
from probe_assets.core.verdicts import Verdict
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import pick_labelled
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context, describe_data
from probe_assets.execution.lineage import unseen_images, with_objects
from probe_assets.faults.registry import choose_faults
from probe_assets.gate import decision
from probe_assets.gate.measuring import GateInputs, measure
from probe_assets.gate.pairs import pair_measurements
from probe_assets.gate.regressions import find_regressions
from probe_assets.report.gallery import make_gallery, replay_command
from probe_assets.report.gate_outputs import gate_sections, junit, markdown
from probe_assets.report.page import write_page
from probe_assets.report.picture import write_picture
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
) -> Summary:
    """`earlier` are catalogues; those of their failures that the baseline withstands are fixed.

    `lineage` is one more, from a project, whose failures may all have been retired since.
    """
    settings = context.settings
    faults = choose_faults(settings.search.faults, settings.search.fault_limits, Path.cwd())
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

    with context.producing(out, "gate") as (result, engine):
        old, new = (engine.load(model, dataset.names) for model in models)
        picked = with_objects(pick_labelled(held_out, settings.gate.images, settings.seed), [old])
        plan = SearchPlan(settings, settings.gate, faults, median_side_share(dataset.samples))
        inputs = GateInputs(held_out, picked, history, plan)
        now, was = (measure(engine, model, inputs) for model in (new, old))
        pairs = pair_measurements(was, now)
        pairs, covered = decision.without_waived(pairs, waivers)
        outcomes = decision.judge_checks(pairs, settings.gate, faults)

        failures, spurious = find_regressions(pairs, outcomes, now)
        failures = replay_rows(engine, old, failures, held_out, settings.verdicts)
        # An object that both models lose under a transformation is no regression.
        is_old = (failures["check"] == "metamorphic") & (
            failures["replay_verdict"] != Verdict.CORRECT
        )
        failures = side_by_side(failures[~is_old], found_on="new", replayed_on="old")[
            [*COMPARED, "check"]
        ]
        for name, table in (("pairs", pairs), ("failures", failures), ("spurious", spurious)):
            result.table(name, table)

        if lacked := set(was.clean["true_class"]) - set(now.clean["true_class"]):
            notes.append(f"The candidate lacks the classes {', '.join(sorted(lacked))}.")
        if unused := covered.count(0):
            notes.append(f"{unused} of {len(waivers)} waivers match nothing that was checked.")
        result.summarise(
            {
                "verdict": decision.verdict_of(outcomes),
                "checks": outcomes,
                "regressions": _named(failures, spurious, out),
                "waivers": [
                    waiver.model_dump() | {"covers": count}
                    for waiver, count in zip(waivers, covered, strict=True)
                ],
                "faults": faults.names,
                "images": len(held_out),
                "images_searched": len(picked),
                "baseline": old.provenance(),
                "candidate": new.provenance(),
                "data": describe_data(data, held_out, dataset),
                "notes": notes,
                **context.recorded("gate", "metamorphic", "patch", "verdicts", "model"),
            }
        )
        galleries = [
            make_gallery(table, dataset, settings.verdicts.confidence, out)
            for table in (failures, spurious)
        ]
        write_picture(result, galleries[0])
        result.text("junit.xml", junit(result.summary))
        result.text("summary.md", markdown(result.summary))
        sections = gate_sections(result.summary, *galleries)
        write_page(result, f"{candidate} at the gate, against {baseline}", sections)
    return result.summary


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


def _named(failures: pd.DataFrame, spurious: pd.DataFrame, out: Path) -> list[Summary]:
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
            "replay": replay_command(row["id"], out),
        }
        for row in rows.groupby("check").head(_NAMED_A_CHECK).to_dict("records")
    ]
