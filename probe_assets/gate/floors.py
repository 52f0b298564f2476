"""Absolute floors, such as a class's recall. They use every held-out image, and no interval."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from probe_assets.catalogue.columns import OBJECT_KEY
from probe_assets.core.arrays import CLASS
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import name_key
from probe_assets.core.verdicts import Verdict
from probe_assets.datasets.dataset import Sample
from probe_assets.faults.registry import choose_faults
from probe_assets.faults.space import FaultSpace
from probe_assets.gate.checks.everyday import hold_rates
from probe_assets.gate.comparison import Comparison
from probe_assets.gate.records import FAILED, PASSED, Rule, Status
from probe_assets.settings.gate import Floor
from probe_assets.settings.root import Settings
from probe_assets.settings.waivers import Waiver, without_waived

_TITLES = {"recall": "recall", "clean": "share right when clean", "hold_rate": "hold rate"}
_FEWEST_DRAWS = 3
"""A floor has no interval that would allow for the noise of fewer."""


@dataclass(frozen=True)
class PlannedFloor:
    subject: str
    measure: str
    at_least: float
    faults: tuple[FaultSpace, ...]
    """Empty for all that the `everyday` check draws."""
    objects: pd.DataFrame
    """The labels that count. One of a class that the candidate lacks counts against it."""


def plan_floors(
    settings: Settings, held_out: Sequence[Sample], names: dict[int, str]
) -> list[PlannedFloor]:
    """Before any work, so that a misspelt name costs nothing."""
    labels = pd.DataFrame(
        [
            (sample.name, int(number), names[int(class_id)])
            for sample in held_out
            for number, class_id in zip(sample.objects, sample.truth[:, CLASS], strict=True)
        ],
        columns=[*OBJECT_KEY, "true_class"],
    )
    return [_planned(floor, labels, settings) for floor in settings.gate.floors]


def judge_floor(comparison: Comparison, floor: PlannedFloor, waivers: Sequence[Waiver]) -> Rule:
    clean = comparison.clean[1].objects
    rows = without_waived(floor.objects.merge(clean, how="left"), waivers)
    if rows.empty:
        remedy = "Remove the floor, or some of the waivers."
        raise ProbeError("gate.floors", f"every object of the {floor.subject} is waived", remedy)
    if floor.measure == "recall":
        values = rows["is_found"]
    elif floor.measure == "clean":
        values = rows["verdict"] == Verdict.CORRECT
    else:
        judged = set(rows.loc[rows["verdict"].notna(), "image"])
        samples = [sample for sample in comparison.held_out if sample.name in judged]
        faults = floor.faults or comparison.everyday
        effort = comparison.plan.effort
        effort = effort.model_copy(update={"draws": max(effort.draws, _FEWEST_DRAWS)})
        thorough = replace(comparison, plan=replace(comparison.plan, effort=effort))
        holds = hold_rates(thorough, comparison.candidate, samples, faults)
        by_object = holds.groupby(OBJECT_KEY)["hold_rate"].mean()
        values = rows.join(by_object, on=OBJECT_KEY)["hold_rate"]
    value = round(float(values.astype(float).fillna(0).mean()), 12)
    is_met = value >= floor.at_least
    message = (
        f"The {floor.subject} is {value:.4g} on {len(rows)} objects, "
        f"{'which meets' if is_met else 'below'} its floor of {floor.at_least:g}."
    )
    status: Status = PASSED if is_met else FAILED
    return Rule(rule="floor", subject=floor.subject, status=status, message=message, value=value)


def _planned(floor: Floor, labels: pd.DataFrame, settings: Settings) -> PlannedFloor:
    subject, objects = _TITLES[floor.measure], labels
    faults: tuple[FaultSpace, ...] = ()
    if floor.class_name is not None:
        subject += f" of {floor.class_name}"
        objects = labels[labels["true_class"].map(name_key) == name_key(floor.class_name)]
        if objects.empty:
            cause = f"no held-out object is of the class {floor.class_name!r}"
            known = ", ".join(sorted(set(labels["true_class"])))
            raise ProbeError("gate.floors", cause, f"Choose from {known}.")
    if floor.fault is not None:
        subject += f" under {floor.fault}"
        chosen = choose_faults([floor.fault], settings.search.fault_limits, Path.cwd())
        if chosen.has_patch:
            raise ProbeError("gate.floors", "a patch has no hold rate", "Name an everyday fault.")
        faults = chosen.everyday
    return PlannedFloor(subject, floor.measure, floor.at_least, faults, objects)
