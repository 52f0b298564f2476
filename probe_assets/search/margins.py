"""How far each object is from failing, along each way that it can fail."""

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.search.evaluator import Evaluation

_UNSEEN = 0.03


def margins(evaluation: Evaluation) -> Floats:
    """Objects x routes; zero is the threshold. Scores are logits, which a fault moves evenly."""
    thresholds, (_, iou, confidence, class_ids, same_class) = (
        evaluation.thresholds,
        evaluation.matches.overlaps,
    )
    covers, least = iou >= thresholds.iou, thresholds.confidences(class_ids)
    own = _logit(np.where(covers & same_class, confidence, 0))
    rival = _logit(np.where(covers & ~same_class, confidence, 0))
    closest = np.where(covers & (confidence >= least), iou, 0).max(axis=1)
    surest = np.arange(len(own)), own.argmax(axis=1)
    return np.column_stack(
        [
            own[surest] - _logit(least[surest]),
            # With no confident box left, nothing has shifted.
            np.where(closest > 0, closest - thresholds.localization, np.inf),
            own[surest] - rival.max(axis=1),
        ]
    )


def _logit(confidence: Floats) -> Floats:
    bounded = np.clip(confidence, _UNSEEN, 0.999)
    return np.asarray(np.log(bounded / (1 - bounded)))
