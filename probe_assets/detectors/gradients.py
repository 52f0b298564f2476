"""Differentiate objects' margins to failure, by smooth stand-ins taken from a network's anchors."""

from collections.abc import Sequence

import torch
from torch import Tensor

from probe_assets.core.verdicts import Thresholds
from probe_assets.detectors.base import Aims
from probe_assets.detectors.incremental.head import HeadOutput

_SOFTNESS = 0.5
"""In logits: anchors this close to the best one share its part, since NMS may come to keep them."""
_IOU_IN_LOGITS = 20.0
"""Puts the routes on a like scale, so that no object's gradient drowns its neighbour's."""
_ABSENT = -1e4


def gradient_of_margins(
    inputs: Tensor, output: HeadOutput, aims: Sequence[Aims], thresholds: Thresholds
) -> Tensor:
    """With respect to the inputs, in whose pixels the aims' boxes are."""
    total = 0 * output.scores.sum()  # Even a frame with no detection has a gradient.
    for scores, xyxy, aim in zip(output.scores, output.xyxy, aims, strict=True):
        if (has_box := xyxy[:, 0].isfinite()).any():
            boxes, own_classes, routes = (torch.from_numpy(one).to(inputs.device) for one in aim)
            margins = _margins(scores[has_box], xyxy[has_box], boxes, own_classes, thresholds)
            total = total + margins.gather(1, routes[:, None]).sum()
    return torch.autograd.grad(total, inputs)[0]


def _margins(
    scores: Tensor, xyxy: Tensor, boxes: Tensor, own_classes: Tensor, thresholds: Thresholds
) -> Tensor:
    """Objects x routes, from one frame's anchors; zero for an object that no anchor covers."""
    from ultralytics.utils.metrics import box_iou  # Only after `prepare_ultralytics`.

    logits, iou = scores.logit(1e-6), box_iou(boxes, xyxy)
    covers = iou.detach() >= thresholds.iou
    own, rival = (
        logits.where(classes[:, None], _ABSENT).amax(dim=2)
        for classes in (own_classes, ~own_classes)
    )
    threshold = torch.tensor(thresholds.confidence).logit()
    eligible = own.where(covers, _ABSENT) / _SOFTNESS
    fade = _SOFTNESS * eligible.logsumexp(dim=1) - threshold
    shift = _IOU_IN_LOGITS * ((eligible.softmax(dim=1) * iou).sum(dim=1) - thresholds.localization)
    # A rival needs only one anchor, but must both lead there and be confident.
    lead = (rival - own.maximum(threshold)).where(covers, _ABSENT)
    confuse = -_SOFTNESS * (lead / _SOFTNESS).logsumexp(dim=1)
    return torch.stack([fade, shift, confuse], dim=1) * covers.any(dim=1, keepdim=True)
