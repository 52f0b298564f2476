"""What the gate compares: for each check, the baseline's and the candidate's values, paired."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from probe_assets.gate.checks import CHECKS
from probe_assets.gate.comparison import Comparison
from probe_assets.settings.waivers import Waiver

PARTS = ["class", "fault"]
COLUMNS = {
    **dict.fromkeys(("check", *PARTS, "image", "group"), "str"),
    "object": "float64",
    "id": "str",
    **dict.fromkeys(("baseline", "candidate"), "float64"),
}
"""`class` and `fault` are missing in an overall check; `id` names the candidate's failure."""


class Pairs:
    """Measures each check's images as they are first asked for, and leaves out what is waived."""

    def __init__(self, comparison: Comparison, waivers: Sequence[Waiver] = ()) -> None:
        self._comparison, self._waivers = comparison, waivers
        self.images = {name: check.images(comparison) for name, check in CHECKS.items()}
        self.measured = dict.fromkeys(CHECKS, 0)
        self._tables = {name: _typed(pd.DataFrame()) for name in CHECKS}

    def of(self, check: str, images: int) -> pd.DataFrame:
        """On at least its first so many images."""
        if added := self.images[check][self.measured[check] : images]:
            rows = _typed(CHECKS[check].pair(self._comparison, added).assign(check=check))
            self._tables[check] = pd.concat([self._tables[check], rows], ignore_index=True)
            self.measured[check] += len(added)
        return without_waived(self._tables[check], self._waivers)

    def table(self) -> pd.DataFrame:
        return without_waived(pd.concat(self._tables.values(), ignore_index=True), self._waivers)

    def count_waived(self) -> list[int]:
        """For each waiver, the overall pairs that it covers."""
        rows = pd.concat(self._tables.values(), ignore_index=True)
        overall = rows[rows[PARTS].isna().all(axis=1)]
        return [int(waiver.covers(overall).sum()) for waiver in self._waivers]


def without_waived(rows: pd.DataFrame, waivers: Sequence[Waiver]) -> pd.DataFrame:
    covered = [waiver.covers(rows) for waiver in waivers]
    return pd.DataFrame(rows[~np.any(covered, axis=0)]) if covered else rows


def losses(pairs: pd.DataFrame) -> "pd.Series[float]":
    is_reversed = pairs["check"].isin([name for name in CHECKS if CHECKS[name].more_is_worse])
    return (pairs["baseline"] - pairs["candidate"]) * np.where(is_reversed, -1, 1)


def _typed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.reindex(columns=list(COLUMNS)).astype(COLUMNS)
