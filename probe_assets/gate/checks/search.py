"""The worst case under the patch."""

from collections.abc import Sequence

import pandas as pd

from probe_assets.datasets.dataset import Sample
from probe_assets.execution.engine import LoadedModel
from probe_assets.gate.check import Check, overall_and_by_class, pair_values, within_effort
from probe_assets.gate.comparison import Comparison
from probe_assets.search.tables import SearchTables, search_images


def _searched(
    comparison: Comparison, model: LoadedModel, samples: Sequence[Sample]
) -> SearchTables:
    return search_images(comparison.engine, model, samples, comparison.plan)


def _pair(comparison: Comparison, samples: Sequence[Sample]) -> pd.DataFrame:
    old, new = (_searched(comparison, model, samples).by_fault for model in comparison.models)
    return overall_and_by_class(pair_values(old, new, "robustness"))


def _failures(comparison: Comparison, samples: Sequence[Sample]) -> pd.DataFrame:
    return _searched(comparison, comparison.candidate, samples).failures


CHECK = Check(
    "Patch search",
    "robustness score under a fresh search",
    images=within_effort,
    pair=_pair,
    failures=_failures,
    applies=lambda faults: faults.has_patch,
)
