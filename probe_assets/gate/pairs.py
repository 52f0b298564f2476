"""What the gate compares: for each check, the baseline's and the candidate's values, paired."""

from collections.abc import Mapping, Sequence

import pandas as pd

from probe_assets.gate.checks import CHECKS
from probe_assets.gate.comparison import Comparison
from probe_assets.gate.records import Scope
from probe_assets.settings.waivers import Waiver, without_waived

PARTS = ["class", "fault"]
COLUMNS = {
    **dict.fromkeys(("check", "test_set", *PARTS, "image", "group", "id"), "str"),
    **dict.fromkeys(("object", "weight", "baseline", "candidate"), "float64"),
}
"""`class` and `fault` are missing in an overall check; `id` names the candidate's failure."""


class Pairs:
    """Measures each check's images as they are first asked for, and leaves out what is waived."""

    def __init__(
        self, comparisons: Mapping[str | None, Comparison], waivers: Sequence[Waiver] = ()
    ) -> None:
        """A comparison for each named test set, and one under None for the dataset itself."""
        self.comparisons, self.waivers = comparisons, waivers
        self.images = {
            Scope(name, test_set): check.images(comparison)
            for test_set, comparison in comparisons.items()
            for name, check in CHECKS.items()
            if not (test_set and check.is_sequential)
        }
        self.measured = dict.fromkeys(self.images, 0)
        self._tables = dict.fromkeys(self.images, _typed(pd.DataFrame()))

    def of(self, scope: Scope, images: int = 0) -> pd.DataFrame:
        """On at least its first so many images."""
        if added := self.images[scope][self.measured[scope] : images]:
            rows = CHECKS[scope.check].pair(self.comparisons[scope.test_set], added)
            tables = self._tables[scope], _typed(rows.assign(**scope._asdict()))
            self._tables[scope] = pd.concat(tables, ignore_index=True)
            self.measured[scope] += len(added)
        return without_waived(self._tables[scope], self.waivers)

    def table(self) -> pd.DataFrame:
        return pd.concat(map(self.of, self.images), ignore_index=True)

    def count_waived(self, waiver: Waiver) -> int:
        """Of the overall pairs."""
        rows = pd.concat(self._tables.values(), ignore_index=True)
        return int(waiver.covers(rows[rows[PARTS].isna().all(axis=1)]).sum())


def losses(pairs: pd.DataFrame) -> "pd.Series[float]":
    is_reversed = pairs["check"].isin([name for name in CHECKS if CHECKS[name].more_is_worse])
    return (pairs["baseline"] - pairs["candidate"]) * (1 - 2 * is_reversed)


def _typed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.reindex(columns=list(COLUMNS)).astype(COLUMNS).fillna({"weight": 1})
