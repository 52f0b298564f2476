"""Keep each object's smallest failures, and believe none until the reference pass confirms it."""

from bisect import insort
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from probe_assets.catalogue.failure import failure_row
from probe_assets.execution.rows import object_fields
from probe_assets.execution.unit import Row
from probe_assets.faults.protocol import Candidate
from probe_assets.search.evaluator import Evaluation, Evaluator

ANY_VERDICT = ""
RESERVES = 3


class Claim(NamedTuple):
    """That this candidate, alone on the image, gives an object this verdict."""

    size: float
    candidate: Candidate
    verdict: str = ANY_VERDICT


class Archive:
    def __init__(
        self,
        evaluator: Evaluator,
        claims_of: Callable[[Evaluation, int], list[Claim]],
        *,
        reserves: int = RESERVES,
        spacing: float = 1.0,
    ) -> None:
        """`claims_of` says what may be to blame for the failure of the object in a row.

        After a claim is refuted, the next to be tried is at least `spacing` times its size.
        """
        self._evaluator, self._claims_of = evaluator, claims_of
        self._reserves, self._spacing = reserves, spacing
        self._claims: dict[tuple[int, str], list[Claim]] = {}

    def observe(self, evaluation: Evaluation) -> None:
        for row in np.flatnonzero(evaluation.induced).tolist():
            for claim in self._claims_of(evaluation, row):
                kept = self._claims.setdefault((row, claim.verdict), [])
                is_wanted = len(kept) < self._reserves or claim.size < kept[-1].size
                if is_wanted and evaluation.broken[row]:
                    keep_smallest(kept, claim, self._reserves)

    def failures(self, size_column: str) -> Iterator[Row]:
        """The smallest claim of each object and verdict that holds; runners-up are the reserve."""
        for (row, verdict), claims in sorted(self._claims.items()):
            refuted = 0.0
            for claim in claims:
                if claim.size < self._spacing * refuted:
                    continue
                confirmed = self._evaluator.confirm(claim.candidate, claim.size)
                if confirmed.broken[row] and verdict in (ANY_VERDICT, confirmed.verdicts[row]):
                    yield self._row(confirmed, row) | {size_column: claim.size}
                    break
                refuted = claim.size

    def _row(self, confirmed: Evaluation, row: int) -> Row:
        tested, verdict = self._evaluator.tested, confirmed.verdicts[row]
        confidence, iou = confirmed.matches.best_of_same_class()
        return {
            **object_fields(tested, row),
            **failure_row(
                tested, tested.truth[row], verdict, confirmed.candidate, confirmed.detections
            ),
            "confidence": confidence[row],
            "iou": iou[row],
            "labelled": True,
        }


def keep_smallest(claims: list[Claim], claim: Claim, count: int) -> None:
    insort(claims, claim, key=lambda kept: kept.size)
    del claims[count:]
