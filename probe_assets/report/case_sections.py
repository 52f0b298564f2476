"""Field cases on a page: each one's state on each model, and what is still wrong."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.cases import Cases
from probe_assets.datasets.dataset import Dataset
from probe_assets.report.gallery import Gallery, make_gallery
from probe_assets.report.page import Section, Table
from probe_assets.search.field_cases import FieldCase, case_rows


def cases_section(cases: Sequence[FieldCase], lines: Sequence[str] = ()) -> list[Section]:
    how_to_read = (
        "A case is wholly right when every labelled object is, and nothing else is detected. One "
        "that a model was trained on shows only that it was learnt; the others show what carries "
        "over."
    )
    if not cases:
        return []
    table = Table(*case_rows(cases), is_text=True)
    return [Section("Field cases", how_to_read, tables=[table], lines=lines)]


def cases_gallery(
    tables: Sequence[pd.DataFrame],
    cases: Cases,
    thresholds: Thresholds,
    replay: Callable[[str], str],
) -> Gallery:
    """Wrong objects and spurious detections together."""
    images = Dataset(Path(), "cases", cases.names, tuple(cases.samples))
    galleries = [make_gallery(table, images, thresholds, replay) for table in tables]
    return Gallery([card for gallery in galleries for card in gallery.cards])
