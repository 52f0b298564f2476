"""Field cases before a model. A case is right when every object is, and nothing else is seen."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from probe_assets.catalogue.columns import FAILURES, SPURIOUS, gather
from probe_assets.core.arrays import CLASS
from probe_assets.core.verdicts import Thresholds, Verdict
from probe_assets.datasets.cases import Case
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.lineage import Lineage
from probe_assets.execution.unit import Tables, Unit
from probe_assets.search.clean_job import CleanJob
from probe_assets.storage.results import Summary


@dataclass(frozen=True)
class JudgedCases:
    states: list[Summary]
    """For each case: whether it is `right`, what is `wrong`, and whether it was `trained_on`."""
    failures: pd.DataFrame
    spurious: pd.DataFrame


def judge_cases(
    engine: Engine,
    model: LoadedModel,
    lineage: Lineage,
    cases: Sequence[Case],
    thresholds: Thresholds,
) -> JudgedCases:
    samples = [case.sample for case in cases]
    units = [Unit(sample, CleanJob(thresholds)) for sample in samples]
    results = engine.run(model, units, "Field cases")
    unseen = set(lineage.unseen(samples))
    states = [
        {"right": not wrong, "wrong": wrong, "trained_on": case.sample not in unseen}
        for case, tables in zip(cases, results, strict=True)
        for wrong in [_what_is_wrong(case, tables, model)]
    ]
    homes = {case.sample.sha256: str(case.data) for case in cases}
    objects, spurious = (
        rows.assign(data=rows["image_sha256"].map(homes).astype("str"))
        for name, columns in (("objects", FAILURES), ("spurious", SPURIOUS))
        for rows in [gather(samples, results, name, columns)]
    )
    return JudgedCases(states, objects[objects["verdict"] != Verdict.CORRECT], spurious)


def summarise_cases(cases: Sequence[Case], judged: Mapping[str, JudgedCases]) -> list[Summary]:
    return [
        {
            "image": case.sample.name,
            "image_sha256": case.sample.sha256,
            "note": case.note,
            "held_out": case.held_out,
            "by_model": {name: one.states[row] for name, one in judged.items()},
        }
        for row, case in enumerate(cases)
    ]


def _what_is_wrong(case: Case, tables: Tables, model: LoadedModel) -> str:
    truth, names = case.sample.truth, model.classes.names
    unknown = truth[~model.classes.in_scope(truth), CLASS]
    counts = Counter(
        [
            *(f"{row['true_class']} {row['verdict']}" for row in _wrong(tables["objects"])),
            *(f"{names[int(class_id)]} of an unknown class" for class_id in unknown),
            *(f"spurious {row['detected_class']}" for row in tables["spurious"]),
        ]
    )
    return ", ".join(f"{count} {what}" for what, count in counts.items())


def _wrong(objects: list[Summary]) -> list[Summary]:
    return [row for row in objects if row["verdict"] != Verdict.CORRECT]
