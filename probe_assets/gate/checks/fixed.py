"""Earlier failures that the baseline withstands."""

from collections.abc import Sequence

import pandas as pd

from probe_assets.core.verdicts import Verdict
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.splits import pick
from probe_assets.gate.check import Check, overall_and_by_class
from probe_assets.gate.comparison import Comparison


def _images(comparison: Comparison) -> list[Sample]:
    """In the usual order, and then the siblings that it leaves out."""
    names = set(comparison.history["image"])
    own = [sample for sample in comparison.held_out if sample.name in names]
    ordered = [*pick(own, len(own), comparison.settings.seed), *own]
    return list({sample.name: sample for sample in ordered}.values())


def _replayed(comparison: Comparison, samples: Sequence[Sample]) -> pd.DataFrame:
    """On the candidate, those that the baseline withstands."""
    rows = comparison.history[comparison.history["image"].isin([one.name for one in samples])]
    rows = comparison.replayed(comparison.baseline, rows)
    rows = comparison.replayed(
        comparison.candidate, rows[rows["replay_verdict"] == Verdict.CORRECT]
    )
    return rows.assign(verdict=rows["replay_verdict"], detections=rows["replay_detections"])


def _pair(comparison: Comparison, samples: Sequence[Sample]) -> pd.DataFrame:
    rows = _replayed(comparison, samples)
    holds = rows["verdict"] == Verdict.CORRECT
    return overall_and_by_class(rows.assign(baseline=1.0, candidate=holds))


CHECK = Check(
    "Earlier failures",
    "share that stay away, of those that the baseline withstands",
    images=_images,
    pair=_pair,
    failures=_replayed,
    is_optional=True,
)
