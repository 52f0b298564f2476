"""Where among its objects a candidate is weak, or has changed. The verdict does not use this."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from probe_assets.analysis.contrasts import clear_changes
from probe_assets.analysis.slices import compare_slices
from probe_assets.catalogue.columns import OBJECT_KEY
from probe_assets.datasets.dataset import Sample


def pairs_by_object(pairs: pd.DataFrame, objects: pd.DataFrame) -> pd.DataFrame:
    """The gate's pairs on the dataset's own objects, each once, with its class, box and group."""
    pairs = pairs[pairs["test_set"].isna() & pairs["class"].isna()].dropna(subset="object")
    rows = pairs[["check", "fault", "baseline", "candidate", *OBJECT_KEY]]
    return rows.astype({"object": "int64"}).merge(objects, on=OBJECT_KEY)


def break_down(
    pairs: pd.DataFrame, objects: pd.DataFrame, samples: Sequence[Sample]
) -> dict[str, Any]:
    """The `slices` and `clear_changes` of the gate's result."""
    rows = pairs_by_object(pairs, objects)
    clean, holds = rows[rows["check"] == "clean"], rows.dropna(subset="fault")
    return {
        "slices": compare_slices(clean, samples, "candidate") if len(clean) else [],
        "clear_changes": clear_changes(holds, "baseline", "candidate"),
    }
