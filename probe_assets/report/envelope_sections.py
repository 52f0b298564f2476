"""The operating envelope, and the map of classes and faults."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from probe_assets.analysis.audit import BETTER, WORSE, finding
from probe_assets.analysis.contrasts import against_zero
from probe_assets.analysis.envelope import FEWEST_OBJECTS, Reach
from probe_assets.report.page import Bar, Section, Shaded, Table

ENVELOPE, MAP = "Operating envelope", "Class by fault"
_ARROWS = {BETTER: "▲ ", WORSE: "▼ "}

Scale = Callable[[str, float], tuple[float, str]]
"""A fault's size as a share of its limit, and in its own unit. Infinity stands for the limit."""


def envelope_section(
    models: Mapping[str, Mapping[str, Reach]],
    scale: Scale,
    objects: int,
    which: str,
    columns: tuple[str, str] = ("95% hold until", "half hold until"),
) -> list[Section]:
    """Each model has the same faults. `which` says what the objects are."""
    if not objects:
        return []
    how = (
        f"How strong each fault may be, on the {objects} {which}. The dark bar reaches as far as "
        "95% of them hold, with its 95% interval as a line, and the light bar as far as half of "
        "them do. The full width is the limit, beyond which nothing was tried."
    )
    if objects < FEWEST_OBJECTS:
        how += " With so few objects, the first one to break ends the dark bar."
    if len(models) > 1:
        how += " Bars whose lines overlap may differ by chance."

    def said(fault: str, reach: Reach) -> list[str]:
        most, half = (scale(fault, size)[1] for size in (reach.most, reach.half))
        return [
            f"beyond the limit, {most}" if math.isinf(reach.most) else most,
            "beyond the limit" if math.isinf(reach.half) else half,
        ]

    rows = [
        [
            "" if position else fault,
            *([name] if len(models) > 1 else []),
            Bar(
                scale(fault, reach.most)[0],
                scale(fault, reach.half)[0],
                [scale(fault, edge)[0] for edge in reach.interval or ()],
                is_earlier=position < len(models) - 1,
            ),
            *said(fault, reach),
        ]
        for fault in next(iter(models.values()))
        for position, (name, reaches) in enumerate(models.items())
        for reach in [reaches[fault]]
    ]
    header = ["fault", *["model"] * (len(models) > 1), "strength", *columns]
    return [Section(ENVELOPE, how, tables=[Table(header, rows, is_text=True)])]


def map_section(rows: pd.DataFrame, column: str, faults: Sequence[str], what: str) -> Section:
    """`rows` are objects under faults, and `column` is from 0 (worst) to 1."""
    means = rows.groupby(["true_class", "fault"])[column].mean()
    cells = {key: Shaded(f"{mean:.2f}", 1 - mean) for key, mean in means.items()}
    how = f"{what} Darker is worse. A class counts as weak only if the next section says so."
    return Section(MAP, how, tables=[_map(rows, column, faults, cells)])


def change_map_section(
    rows: pd.DataFrame, old: str, new: str, faults: Sequence[str], what: str
) -> Section:
    parts = dict(iter(rows.groupby(["true_class", "fault"])))
    changes = {
        key: against_zero((part[new] - part[old]).to_numpy(), pd.factorize(part["group"])[0])
        for key, part in parts.items()
    }
    tested, cells = sum(change is not None for change in changes.values()), {}
    for key, change in changes.items():
        found = finding(change.interval(tested) if change else None)
        was, now = (np.mean(parts[key][side].to_numpy()) for side in (old, new))
        text = f"{was:.2f}\n{_ARROWS.get(found, '')}{now:.2f}"
        cells[key] = Shaded(text, 1 - now, is_marked=found in _ARROWS)
    how = (
        f"{what} Each cell has the old model above the new one, and is darker the lower the new "
        "figure is. An arrow marks a change that is beyond chance, even among so many cells."
    )
    return Section(MAP, how, tables=[_map(rows, new, faults, cells)])


def _map(
    rows: pd.DataFrame, column: str, faults: Sequence[str], cells: Mapping[Any, Shaded]
) -> Table:
    weakest_first = rows.groupby("true_class")[column].mean().sort_values(kind="stable").index
    counts = rows.groupby(["true_class", "fault"]).size().groupby("true_class").max()
    body = [
        [name, counts[name], *(cells.get((name, fault)) for fault in faults)]
        for name in weakest_first
    ]
    return Table(["class", "objects", *(fault.replace("_", " ") for fault in faults)], body)
