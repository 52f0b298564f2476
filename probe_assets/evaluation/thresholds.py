"""A confidence threshold for each class that keeps a promise of recall or of precision."""

from typing import Literal

import numpy as np
from scipy.special import betaincinv, stdtrit

from probe_assets.core.arrays import Floats
from probe_assets.core.identity import digest
from probe_assets.core.phrases import percent, several
from probe_assets.evaluation.matching import IGNORED
from probe_assets.evaluation.predictions import Predictions
from probe_assets.settings.gate import FEWEST_GROUPS
from probe_assets.storage.records import Measure, Record

CERTAINTY = 0.9
_CANDIDATES = np.arange(1, 100) / 100

Promised = Literal["recall", "precision"]
Status = Literal["promised", "out_of_reach", "too_rare"]


class Target(Record):
    measure: Promised
    share: float
    certainty: float = CERTAINTY
    """How often the promise holds, on new scenes that are at least as many as those it rests on."""

    def said(self) -> str:
        return f"For a {self.measure} of {self.share:g}, with {self.certainty:.0%} certainty:"


class ClassThreshold(Record):
    status: Status
    """`too_rare`: not even a faultless model could be promised the target on these scenes."""
    confidence: float | None
    """Where the target cannot be had, it is that of the best promise that can."""
    promised: Measure
    scenes: int
    """Those that it was chosen on, and that show the class."""
    test_recall: Measure
    test_precision: Measure

    def said(self) -> str:
        shortfall = {
            "promised": "",
            "out_of_reach": "out of this model's reach; at best, ",
            "too_rare": f"too rare, in {several(self.scenes, 'scene')}; at best, ",
        }[self.status]
        if self.confidence is None:
            return f"{shortfall}nothing can be promised."
        return (
            f"{shortfall}a confidence of {self.confidence:g} promises {percent(self.promised)}. "
            f"The test images gave a recall of {percent(self.test_recall)} and a precision of "
            f"{percent(self.test_precision)}."
        )


def choose_thresholds(
    validation: Predictions, test: Predictions, target: Target, floor: float = 0.05
) -> dict[str, ClassThreshold]:
    """Each lies above `floor`, below which the other commands see no detection."""
    ids = sorted({*validation.rankings, *test.rankings})
    return {test.classes.names[one]: _choose(one, validation, test, target, floor) for one in ids}


def in_halves(predictions: Predictions) -> tuple[Predictions, Predictions]:
    """Whole scenes, dealt in an order that their names fix."""
    first = set(sorted(set(predictions.groups), key=digest)[::2])
    return (
        predictions.on(one for one in predictions.samples if one.group in first),
        predictions.on(one for one in predictions.samples if one.group not in first),
    )


def safe_share(hits: Floats, trials: Floats, certainty: float) -> Floats:
    """From counts as scenes x candidates, the share of hits that new scenes can be promised.

    It is the lesser of two bounds. Conformal risk control (Angelopoulos et al., 2022) counts one
    more scene in which everything fails, since the scenes at hand may lack the kind that does.
    That holds on average. The other holds with `certainty`: it is Clopper and Pearson's, at the
    effective sample size of clustered trials (Korn and Graubard, 1998), halved because the new
    scenes are a sample too. Being approximate, it is given only half of the risk.
    """
    total, scenes = np.maximum(trials.sum(axis=0), 1), np.count_nonzero(trials, axis=0)
    share = hits.sum(axis=0) / total
    conformal = hits.sum(axis=0) / (total + trials.max(axis=0))

    # By the jackknife and Kish's count of scenes, since a few long videos may hold most trials.
    variance = (((hits - share * trials) / np.maximum(total - trials, 1)) ** 2).sum(axis=0)
    freedom = np.maximum(total**2 / np.maximum((trials**2).sum(axis=0), 1) - 1, 1)
    design_effect = np.maximum(variance * total / np.maximum(share * (1 - share), 1e-9), 1)
    risk = (1 - certainty) / 2
    few_scenes = (stdtrit(np.maximum(total - 1, 1), risk) / stdtrit(freedom, risk)) ** 2
    size = total / design_effect * few_scenes / 2
    likely = np.nan_to_num(betaincinv(size * share, size * (1 - share) + 1, risk))
    return np.where(scenes >= FEWEST_GROUPS, np.minimum(conformal, likely), 0.0)


def _choose(
    class_id: int, validation: Predictions, test: Predictions, target: Target, floor: float
) -> ClassThreshold:
    hits, claims, objects = _counts(validation, class_id)
    trials = objects if target.measure == "recall" else claims
    promises = safe_share(hits, trials, target.certainty) * (floor < _CANDIDATES)
    # Of those that keep the promise, the one that gives up least of the other measure.
    kept = np.flatnonzero(promises >= min(target.share, promises.max()))
    chosen = kept[-1] if target.measure == "recall" else kept[0]
    is_too_rare = safe_share(objects, objects, target.certainty)[0] < target.share
    shortfall: Status = "too_rare" if is_too_rare else "out_of_reach"
    found, claimed, labelled = (
        counts[:, chosen].sum() * bool(promises[chosen]) for counts in _counts(test, class_id)
    )
    return ClassThreshold(
        status="promised" if promises[chosen] >= target.share else shortfall,
        confidence=_CANDIDATES[chosen] if promises[chosen] else None,
        promised=promises[chosen] or None,
        scenes=int(np.count_nonzero(objects[:, 0])),
        test_recall=found / labelled if labelled else None,
        test_precision=found / claimed if claimed else None,
    )


def _counts(predictions: Predictions, class_id: int) -> Floats:
    """Objects found, detections and objects, each as scenes x candidate thresholds."""
    names, scenes = np.unique(predictions.groups, return_inverse=True)
    counts = np.zeros((3, len(names), len(_CANDIDATES)))
    if ranking := predictions.rankings.get(class_id):
        passes, taken = ranking.confidences[:, None] >= _CANDIDATES, ranking.taken[:, :1]
        np.add.at(counts[0], scenes[ranking.images], passes & (taken >= 0))
        np.add.at(counts[1], scenes[ranking.images], passes & (taken != IGNORED))
        np.add.at(counts[2], scenes, ranking.objects[:, None])
    return counts
