"""The operating envelope, and the map of classes and faults."""

from collections.abc import Hashable, Mapping, Sequence

import pandas as pd

from probe_assets.analysis.contrasts import BETTER, WORSE, changes_by_cell
from probe_assets.analysis.envelope import ENVELOPE, FEWEST_OBJECTS, Envelope
from probe_assets.report.page import Bar, Section, Shaded, Table

MAP = "Class by fault"
_CELL = ["true_class", "fault"]
_ARROWS = {BETTER: "▲ ", WORSE: "▼ "}


def envelope_section(
    models: Mapping[str, Envelope],
    which: str,
    columns: tuple[str, str] = ("95% hold until", "half hold until"),
) -> list[Section]:
    """Each model has the same objects and faults. `which` says what the objects are."""
    (*earlier, last), envelope = models, next(iter(models.values()))
    if not envelope.objects:
        return []
    how = (
        f"How strong each fault may be, on the {envelope.objects} {which}. The dark bar reaches as "
        "far as 95% of them hold, with its 95% interval as a line, and the light bar as far as "
        "half of them do. The full width is the limit, beyond which nothing was tried."
    )
    if envelope.objects < FEWEST_OBJECTS:
        how += " With so few objects, the first one to break ends the dark bar."
    if earlier:
        how += " Bars whose lines overlap may differ by chance."
    rows = [
        [
            "" if position else fault,
            *([name] if earlier else []),
            Bar(reach.most.share, reach.half.share, reach.interval, is_earlier=name != last),
            "beyond the limit, " * (reach.most.size is None) + reach.most.description,
            "beyond the limit" if reach.half.size is None else reach.half.description,
        ]
        for fault in envelope.by_fault
        for position, (name, own) in enumerate(models.items())
        for reach in [own.by_fault[fault]]
    ]
    header = ["fault", *["model"] * bool(earlier), "strength", *columns]
    return [Section(ENVELOPE, how, tables=[Table(header, rows, is_text=True)])]


def map_section(rows: pd.DataFrame, column: str, faults: Sequence[str], what: str) -> Section:
    """`rows` are objects under faults, and `column` is from 0 (worst) to 1."""
    means = rows.groupby(_CELL)[column].mean()
    cells = {key: Shaded(f"{mean:.2f}", 1 - mean) for key, mean in means.items()}
    how = f"{what} Darker is worse. A class counts as weak only if the next section says so."
    return Section(MAP, how, tables=[_map(rows, column, faults, cells)])


def change_map_section(
    rows: pd.DataFrame, old: str, new: str, faults: Sequence[str], what: str
) -> Section:
    changes, cells = changes_by_cell(rows, old, new), {}
    for key, (was, now) in rows.groupby(_CELL)[[old, new]].mean().iterrows():
        arrow = _ARROWS.get(changes.get(key, ""), "")
        cells[key] = Shaded(f"{was:.2f}\n{arrow}{now:.2f}", 1 - now, is_marked=bool(arrow))
    how = (
        f"{what} Each cell has the old model above the new one, and is darker the lower the new "
        "figure is. An arrow marks a change that is beyond chance, even among so many cells."
    )
    return Section(MAP, how, tables=[_map(rows, new, faults, cells)])


def _map(
    rows: pd.DataFrame, column: str, faults: Sequence[str], cells: Mapping[Hashable, Shaded]
) -> Table:
    weakest_first = rows.groupby("true_class")[column].mean().sort_values(kind="stable").index
    counts = rows.groupby(_CELL).size().groupby("true_class").max()
    body = [
        [name, counts[name], *(cells.get((name, fault)) for fault in faults)]
        for name in weakest_first
    ]
    return Table(["class", "objects", *(fault.replace("_", " ") for fault in faults)], body)
