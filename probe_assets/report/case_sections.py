"""Field cases on a page: each one's state on each model, and what is still wrong."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from probe_assets.datasets.cases import Cases
from probe_assets.datasets.dataset import Dataset
from probe_assets.report.case_sentences import Record, case_state
from probe_assets.report.commands import Replays
from probe_assets.report.gallery import Gallery, make_gallery
from probe_assets.report.page import Section, Table


def cases_table(cases: Sequence[Record]) -> Table:
    """The held-out cases come last."""
    models = list(cases[0]["by_model"])
    rows = [
        [
            case["image"],
            "yes" if case["held_out"] else "no",
            *(case_state(case["by_model"][name]) for name in models),
            case["note"],
        ]
        for case in sorted(cases, key=lambda case: case["held_out"])
    ]
    return Table(
        ["field case", "held out", *(f"on {name}" for name in models), "note"], rows, is_text=True
    )


def cases_section(cases: Sequence[Record], lines: Sequence[str] = ()) -> list[Section]:
    how_to_read = (
        "A case is right when every labelled object is, and nothing else is detected. One that a "
        "model was trained on shows only that it was learnt; the others show what carries over."
    )
    if not cases:
        return []
    return [Section("Field cases", how_to_read, tables=[cases_table(cases)], lines=lines)]


def cases_gallery(
    tables: Sequence[pd.DataFrame], cases: Cases, shown_at: float, replays: Replays
) -> Gallery:
    """Wrong objects and spurious detections together."""
    images = Dataset(Path(), "cases", cases.names, tuple(cases.samples))
    galleries = [make_gallery(table, images, shown_at, replays) for table in tables]
    return Gallery([card for gallery in galleries for card in gallery.cards])
