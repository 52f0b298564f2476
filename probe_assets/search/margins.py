"""How far each object is from failing, along each way that it can fail."""

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.search.evaluator import Evaluation

_UNSEEN = 0.03


def margins(evaluation: Evaluation) -> Floats:
    """Objects x routes; zero is the threshold. Scores are logits, which a fault moves evenly."""
    matches, thresholds = evaluation.matches, evaluation.thresholds
    overlaps = matches.iou >= thresholds.iou
    own = np.where(overlaps & matches.same_class, matches.confidence, 0).max(axis=1)
    rival = np.where(overlaps & ~matches.same_class, matches.confidence, 0).max(axis=1)
    confident = overlaps & (matches.confidence >= thresholds.confidence)
    iou = np.where(confident, matches.iou, 0).max(axis=1)
    return np.column_stack(
        [
            _logit(own) - _logit(np.array(thresholds.confidence)),
            # With no confident box left, nothing has shifted.
            np.where(iou > 0, iou - thresholds.localization, np.inf),
            _logit(own) - _logit(rival),
        ]
    )


def _logit(confidence: Floats) -> Floats:
    bounded = np.clip(confidence, _UNSEEN, 0.999)
    return np.asarray(np.log(bounded / (1 - bounded)))
