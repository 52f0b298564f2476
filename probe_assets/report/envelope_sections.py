"""The operating envelope, and the map of classes and faults."""

from collections.abc import Mapping, Sequence

import pandas as pd

from probe_assets.analysis.envelope import ENVELOPE, FEWEST_OBJECTS, Envelope
from probe_assets.analysis.slices import SLICES
from probe_assets.evaluation.intervals import BETTER, WORSE
from probe_assets.report.page import Bar, Section, Shaded, Table

_OF_ONE = f"A class counts as weak only if it is among the {SLICES.lower()}."
_OF_TWO = (
    "Each cell has the old model above the new one. An arrow marks a change that is beyond "
    "chance, even among so many cells."
)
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
    has_lines = any(one.interval for own in models.values() for one in own.by_fault.values())
    line = ", with its 95% interval as a line" * has_lines
    how = (
        f"How strong each fault may be, on the {envelope.objects} {which}. The dark bar reaches as "
        f"far as 95% of them hold{line}, and the light bar as far as half of them do. "
        "The full width is the limit, beyond which nothing was tried."
    )
    if envelope.objects < FEWEST_OBJECTS:
        how += " With so few objects, the first one to break ends the dark bar."
    if earlier and has_lines:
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


def map_section(
    rows: pd.DataFrame,
    columns: Sequence[str],
    faults: Sequence[str],
    what: str,
    changes: Mapping[str, Mapping[str, str]] | None = None,
) -> Section:
    """`rows` are objects under faults. Each column is a model's, from 0 (worst) to 1."""
    by_cell, newest = rows.groupby(["true_class", "fault"]), columns[-1]
    means, counts = by_cell[[*columns]].mean(), by_cell.size().groupby("true_class").max()

    def cell(name: str, fault: str) -> Shaded | None:
        if (name, fault) not in means.index:
            return None
        *earlier, now = means.to_numpy()[means.index.get_loc((name, fault))]
        arrow = _ARROWS.get((changes or {}).get(name, {}).get(fault, ""), "")
        lines = [*(f"{was:.2f}" for was in earlier), f"{arrow}{now:.2f}"]
        return Shaded("\n".join(lines), 1 - now, is_marked=bool(arrow))

    weakest_first = rows.groupby("true_class")[newest].mean().sort_values(kind="stable").index
    body = [[name, counts[name], *(cell(name, one) for one in faults)] for name in weakest_first]
    header = ["class", "objects", *(fault.replace("_", " ") for fault in faults)]
    how = f"{what} Darker is worse. {_OF_ONE if changes is None else _OF_TWO}"
    return Section("Class by fault", how, tables=[Table(header, body)])
