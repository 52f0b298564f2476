"""Differentiate objects' margins to failure, by smooth stand-ins taken from a network's anchors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor

from probe_assets.core.arrays import Detections, Floats, Image
from probe_assets.core.verdicts import Thresholds
from probe_assets.detectors.base import Aims, GradientDetector
from probe_assets.detectors.incremental.head import HeadOutput
from probe_assets.detectors.incremental.network import as_input
from probe_assets.detectors.letterbox import Letterbox
from probe_assets.detectors.lockstep import Lockstep
from probe_assets.detectors.on_device.painter import painter_for
from probe_assets.faults.protocol import Candidate

_GREY_FROM_BGR = np.array([0.114, 0.587, 0.299], np.float32)
_SOFTNESS = 0.5
"""In logits: anchors this close to the best one share its part, since NMS may come to keep them."""
_IOU_IN_LOGITS = 20.0
"""Puts the routes on a like scale, so that no object's gradient drowns its neighbour's."""
_ABSENT = -1e4
_ANCHORS_AN_OBJECT = 64


@dataclass(frozen=True)
class DifferentiableNetwork:
    forward: Callable[[Tensor], HeadOutput]
    decode: Callable[[HeadOutput], list[Detections]]
    letterbox: Letterbox
    device: str
    batch_size: int
    lockstep: Lockstep = field(default_factory=Lockstep)

    @torch.enable_grad()
    def check(self) -> None:
        """Raises, in any way, if a layer cannot be differentiated."""
        blank = np.zeros((1, 64, 64, 1 if self.letterbox.grey else 3), np.uint8)
        inputs = as_input(blank).to(self.device).requires_grad_()
        torch.autograd.grad(self.forward(inputs).scores.sum(), inputs)

    def prepare(self, image: Image, thresholds: Thresholds) -> GradientDetector:
        size, letterbox = image.shape[:2], self.letterbox
        paint, (window, input_hw) = (
            painter_for(letterbox, image, self.device),
            letterbox.place(*size),
        )

        def differentiate(
            candidates: Sequence[Candidate], aims: Sequence[Aims]
        ) -> list[tuple[Detections, Floats]]:
            aims = [aim._replace(xyxy=letterbox.onto_input(aim.xyxy, *size)) for aim in aims]
            answers = self.lockstep.batched(
                partial(self._one_batch, thresholds),
                list(zip(paint(candidates), aims, strict=True)),
                size=self.batch_size,
                kind=(Aims, thresholds, input_hw),
            )
            return [
                (letterbox.restore(detections, *size), by_level[window.slices])
                for detections, by_level in answers
            ]

        return differentiate

    @torch.enable_grad()
    def _one_batch(
        self, thresholds: Thresholds, batch: Sequence[tuple[Tensor, Aims]]
    ) -> list[tuple[Detections, Floats]]:
        frames, aims = zip(*batch, strict=True)
        inputs = torch.stack(frames).contiguous(memory_format=torch.channels_last).requires_grad_()
        output = self.forward(inputs)
        by_input = _gradient_of_margins(inputs, output, aims, thresholds).movedim(1, 3).flip(3)
        by_level = by_input.cpu().numpy() / 255
        found = self.decode(HeadOutput(output.scores.detach(), output.xyxy.detach()))
        in_bgr = by_level * _GREY_FROM_BGR if self.letterbox.grey else by_level
        return list(zip(found, in_bgr, strict=True))


def _gradient_of_margins(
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
    from ultralytics.utils.metrics import bbox_iou, box_iou  # Only after `prepare_ultralytics`.

    near = box_iou(boxes, xyxy.detach()).topk(min(_ANCHORS_AN_OBJECT, len(xyxy))).indices
    logits, iou = scores.logit(1e-6)[near], bbox_iou(boxes[:, None], xyxy[near], xywh=False)[..., 0]
    covers = iou.detach() >= thresholds.iou
    class_ids = torch.arange(scores.shape[1], dtype=scores.dtype, device=scores.device)
    least = thresholds.confidences(class_ids).logit(1e-6)
    own, above_least = (
        one.where(own_classes[:, None], _ABSENT).amax(dim=2) for one in (logits, logits - least)
    )
    eligible = above_least.where(covers, _ABSENT) / _SOFTNESS
    fade = _SOFTNESS * eligible.logsumexp(dim=1)
    shift = _IOU_IN_LOGITS * ((eligible.softmax(dim=1) * iou).sum(dim=1) - thresholds.localization)
    # A rival needs only one anchor, but must both lead there and be confident.
    leads = logits - own[..., None].maximum(least)
    lead = leads.where(~own_classes[:, None] & covers[..., None], _ABSENT).amax(dim=2)
    confuse = -_SOFTNESS * (lead / _SOFTNESS).logsumexp(dim=1)
    return torch.stack([fade, shift, confuse], dim=1) * covers.any(dim=1, keepdim=True)
