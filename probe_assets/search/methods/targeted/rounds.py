"""Share an image's evaluations among its objects, in turn, so that none is starved."""

from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np

from probe_assets.core.verdicts import Verdict
from probe_assets.faults.patch import PARAMETERS
from probe_assets.faults.protocol import Candidate
from probe_assets.search.evaluator import Evaluation, Evaluator
from probe_assets.search.methods.targeted.margins import margins
from probe_assets.search.methods.targeted.object_search import ObjectSearch
from probe_assets.search.methods.targeted.palette import Palette

_SMALLEST_BATCH, _LARGEST_BATCH = 4, 8
_COMBINED_SHARE = 0.1


def targeted(
    evaluator: Evaluator, seed: int, patches: int, warm_start: Sequence[Candidate] = ()
) -> None:
    rng, thresholds = np.random.default_rng(seed), evaluator.thresholds
    clean_margins = margins(evaluator.clean.matches, thresholds)
    rows, truth = np.flatnonzero(~evaluator.clean.wrong).tolist(), evaluator.subject.truth
    palette = Palette(len(rows), rng)
    searches = {
        row: ObjectSearch(truth[row], clean_margins[row], evaluator.space, palette, rng)
        for row in rows
    }

    def share(evaluation: Evaluation) -> None:
        """A patch aimed at one object often tells on its neighbours too."""
        found, verdicts = margins(evaluation.matches, thresholds), evaluation.verdicts
        if evaluator.induced(evaluation).any():
            decisive = evaluation.matches.are_decisive(thresholds, thresholds.clearance)
            verdicts = [
                v if sure else Verdict.CORRECT for v, sure in zip(verdicts, decisive, strict=True)
            ]
        for row, search in searches.items():
            search.observe(evaluation, verdicts[row], found[row])

    for evaluation in evaluator.evaluate(warm_start[: evaluator.remaining // 2]):
        share(evaluation)

    reserved = (
        int(_COMBINED_SHARE * evaluator.allowance) if patches > 1 and len(searches) > 1 else 0
    )
    turns = cycle(searches.values())
    size = min(max(len(searches), _SMALLEST_BATCH), _LARGEST_BATCH)
    while searches and (left := evaluator.remaining - reserved) > 0:
        batch = [search.propose() for search in islice(turns, min(size, left))]
        for evaluation in evaluator.evaluate(batch):
            share(evaluation)

    smallest = list(
        dict.fromkeys(search.best.candidate for search in searches.values() if search.best)
    )
    if len(smallest) > 1:
        evaluator.evaluate([_combined(smallest, patches, evaluator, rng) for _ in range(reserved)])
    # With nothing left to break, what remains can still find spurious detections.
    while evaluator.remaining:
        evaluator.evaluate(evaluator.space.uniform(rng, _LARGEST_BATCH))


def _combined(
    singles: list[Candidate], patches: int, evaluator: Evaluator, rng: np.random.Generator
) -> Candidate:
    """Several objects' own patches at once, each a little larger in case they interfere."""
    chosen = rng.permutation(len(singles))[:patches]
    numbers = np.array([[getattr(singles[i][0], name) for name in PARAMETERS] for i in chosen])
    numbers[:, PARAMETERS.index("radius")] *= rng.uniform(1.0, 1.3, len(chosen))
    return evaluator.space.candidate(numbers)
