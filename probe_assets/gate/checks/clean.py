"""Objects that are right on untouched images."""

from collections.abc import Sequence

import pandas as pd

from probe_assets.catalogue.columns import OBJECT_KEY
from probe_assets.core.verdicts import Verdict
from probe_assets.datasets.dataset import Sample
from probe_assets.gate.check import Check, overall_and_by_class, pair_values
from probe_assets.gate.comparison import Comparison


def _pair(comparison: Comparison, _: Sequence[Sample]) -> pd.DataFrame:
    old, new = (
        objects.assign(is_right=(objects["verdict"] == Verdict.CORRECT).astype(float))
        for objects, _ in comparison.clean
    )
    return overall_and_by_class(pair_values(old, new, "is_right"))


def _failures(comparison: Comparison, _: Sequence[Sample]) -> pd.DataFrame:
    """Those that the baseline was sure of come first, since any retrain flips borderline ones."""
    old, new = comparison.clean
    before = new.wrong[OBJECT_KEY].merge(old.objects, how="left", on=OBJECT_KEY)
    return new.wrong.iloc[before["borderline"].eq(True).argsort(kind="stable")]


CHECK = Check(
    "Clean images",
    "share of objects that are right",
    images=lambda comparison: comparison.held_out,
    pair=_pair,
    failures=_failures,
    is_sequential=False,
)
