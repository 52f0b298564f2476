"""Judge a batch of frames, from any number of images, where their detections already are."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from probe_assets.core.arrays import CLASS, CONFIDENCE
from probe_assets.core.verdicts import Overlaps, Thresholds, verdicts_from_codes
from probe_assets.detectors.base import Labels, Ruling
from probe_assets.detectors.letterbox import Letterbox


class DeviceLabels(NamedTuple):
    """One image's, in the network input's pixels, where every IoU is as in the image's own."""

    xyxy: Tensor
    own_classes: Tensor
    image_edges: Tensor

    @classmethod
    def of(cls, labels: Labels, letterbox: Letterbox, size: tuple[int, ...], device: str) -> Self:
        window, _ = letterbox.place(*size)
        edges = np.array([window.left, window.top, window.right, window.bottom], float)
        parts = letterbox.onto_input(labels.xyxy, *size), labels.own_classes, edges
        return cls(*(torch.tensor(part, device=device) for part in parts))


def rule_on(
    detections: Tensor, labels: Sequence[DeviceLabels], thresholds: Thresholds
) -> list[Ruling]:
    """`detections` is from `suppress_batch`, with a frame for each of the `labels`."""
    from torchvision.ops import box_iou

    xyxy, own_classes, edges = (
        pad_sequence(list(parts), batch_first=True) for parts in zip(*labels, strict=True)
    )
    counting = detections[..., CONFIDENCE] >= thresholds.lowest_confidence - thresholds.clearance
    detections = detections[:, : int(counting.sum(dim=1).max()) + 1]  # The strongest come first.
    boxes = detections[..., :4].clamp(edges[:, None, [0, 1, 0, 1]], edges[:, None, [2, 3, 2, 3]])
    overlaps = Overlaps(
        torch,
        iou=torch.vmap(box_iou)(xyxy, boxes),
        confidence=detections[:, None, :, CONFIDENCE],
        class_ids=detections[:, None, :, CLASS],
        same_class=own_classes.take_along_dim(detections[:, None, :, CLASS].long(), dim=2),
    )
    codes = overlaps.codes(thresholds).cpu().numpy()
    are_decisive = overlaps.are_decisive(thresholds, thresholds.clearance).cpu().numpy()
    return [
        Ruling(verdicts_from_codes(codes[frame, :objects]), are_decisive[frame, :objects])
        for frame, objects in enumerate(len(one.xyxy) for one in labels)
    ]
