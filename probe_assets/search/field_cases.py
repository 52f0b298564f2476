"""Field cases before a model. A case is right when every object is, and nothing else is seen."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from probe_assets.core.arrays import CLASS
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.cases import Cases
from probe_assets.datasets.dataset import Sample
from probe_assets.detectors.class_map import ClassMap
from probe_assets.detectors.model import Model
from probe_assets.execution.engine import Engine
from probe_assets.execution.lineage import Lineage, lineage_of
from probe_assets.search.clean_failures import find_clean_failures
from probe_assets.storage.results import Summary


@dataclass(frozen=True)
class JudgedCases:
    states: list[Summary]
    """For each case: whether it is `right`, what is `wrong`, and whether it was `trained_on`."""
    failures: pd.DataFrame
    spurious: pd.DataFrame
    provenance: Summary


def judge_cases(
    engine: Engine,
    model: Model,
    cases: Cases,
    thresholds: Thresholds,
    lineage: Lineage | None = None,
) -> JudgedCases:
    """`lineage` is for a model whose own record is not written yet."""
    loaded = engine.load(model, cases.names)
    homes = {case.sample.name: str(case.data) for case in cases.members}
    failures, spurious = (
        rows.assign(data=rows["image"].map(homes).astype("str"))
        for rows in find_clean_failures(engine, loaded, cases.samples, thresholds)
    )
    unseen = set((lineage or lineage_of(model)).unseen(cases.samples))
    states = [
        _state(sample, failures, spurious, loaded.classes) | {"trained_on": sample not in unseen}
        for sample in cases.samples
    ]
    return JudgedCases(states, failures, spurious, loaded.provenance())


def summarise_cases(cases: Cases, judged: Mapping[str, JudgedCases]) -> list[Summary]:
    return [
        {
            "image": case.sample.name,
            "image_sha256": case.sample.sha256,
            "note": case.note,
            "held_out": case.held_out,
            "by_model": {name: one.states[row] for name, one in judged.items()},
        }
        for row, case in enumerate(cases.members)
    ]


def _state(
    sample: Sample, failures: pd.DataFrame, spurious: pd.DataFrame, classes: ClassMap
) -> Summary:
    wrong, extra = (rows[rows["image"] == sample.name] for rows in (failures, spurious))
    unknown = sample.truth[~classes.in_scope(sample.truth), CLASS]
    counts = Counter(
        [
            *(wrong["true_class"] + " " + wrong["verdict"]),
            *(f"{classes.names[int(class_id)]} unknown to the model" for class_id in unknown),
            *("spurious " + extra["detected_class"]),
        ]
    )
    return {
        "right": not counts,
        "wrong": ", ".join(f"{count} {what}" for what, count in counts.items()),
        "unknown": len(unknown),
        "ids": [*wrong["id"], *extra["id"]],
    }
