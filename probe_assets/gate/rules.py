"""What needs no statistics: a class that is gone, and a floor that is not reached."""

from collections.abc import Iterator, Sequence
from typing import NotRequired, TypedDict

import pandas as pd

from probe_assets.core.text_files import name_key
from probe_assets.detectors.class_map import renamed_classes
from probe_assets.gate.comparison import Comparison
from probe_assets.gate.floors import PlannedFloor, measure_floor
from probe_assets.gate.outcomes import FAILED, PASSED
from probe_assets.gate.pairs import without_waived
from probe_assets.settings.waivers import Waiver

_FEWEST_FOUND = 3


class Rule(TypedDict):
    rule: str
    tested: str
    status: str
    message: str
    """One sentence, which holds users' names."""
    value: NotRequired[float]


def apply_rules(
    comparison: Comparison, floors: Sequence[PlannedFloor], waivers: Sequence[Waiver]
) -> list[Rule]:
    lacked = [*_lacked_classes(comparison)]
    named = {name_key(rule["tested"]) for rule in lacked}
    lost = [r for r in _lost_classes(comparison, waivers) if name_key(r["tested"]) not in named]
    return [*lacked, *lost, *(_floor(comparison, floor, waivers) for floor in floors)]


def _lacked_classes(comparison: Comparison) -> Iterator[Rule]:
    """Whether or not the dataset has labels for them."""
    if comparison.baseline.classes.is_agnostic:
        return
    old, new = (
        renamed_classes(model.names, comparison.settings.model.classes).values()
        for model in comparison.models
    )
    kept = set(map(name_key, new))
    for name in dict.fromkeys(name for name in old if name_key(name) not in kept):
        message = f"The baseline has the class {name}, and the candidate lacks it."
        yield Rule(rule="lacked_class", tested=name, status=FAILED, message=message)


def _lost_classes(comparison: Comparison, waivers: Sequence[Waiver]) -> Iterator[Rule]:
    def found(objects: pd.DataFrame) -> "pd.Series[int]":
        return objects.groupby("true_class")["is_found"].sum()

    old, new = (objects for objects, _ in comparison.clean)
    counted = without_waived(new, waivers)[["image", "object"]].merge(old)
    was, now = found(counted), found(new)
    for name, count in was.items():
        if count >= _FEWEST_FOUND and not now[str(name)]:
            message = f"The baseline finds {count} objects of {name}, and the candidate none."
            yield Rule(rule="lost_class", tested=str(name), status=FAILED, message=message)


def _floor(comparison: Comparison, floor: PlannedFloor, waivers: Sequence[Waiver]) -> Rule:
    value, objects = measure_floor(comparison, floor, waivers)
    holds = value >= floor.at_least
    message = (
        f"The {floor.tested} is {value:.4g} on {objects} objects, "
        f"{'which meets' if holds else 'below'} its floor of {floor.at_least:g}."
    )
    status = PASSED if holds else FAILED
    return Rule(rule="floor", tested=floor.tested, status=status, message=message, value=value)
