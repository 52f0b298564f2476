"""From a whole batch's anchors to its detections, without leaving the network's device."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from probe_assets.core.arrays import Detections
from probe_assets.detectors.decoding import capped
from probe_assets.detectors.incremental.head import HeadOutput
from probe_assets.detectors.incremental.network import raw_output
from probe_assets.settings.model import ModelSettings


def anchors_of(network: Any, inputs: Tensor, floor: float) -> HeadOutput:
    """By a plain pass, in the fast path's form."""
    if inputs.requires_grad:
        network.model[-1].shape = None  # Anchors kept from an inference cannot join a gradient.
    rows = raw_output(network(inputs)).mT
    centres, halves, scores = (
        rows[..., :2],
        rows[..., 2:4] / 2,
        rows[..., 4 : 4 + len(network.names)],
    )
    xyxy = torch.cat([centres - halves, centres + halves], dim=2)
    return HeadOutput(scores, xyxy.where(scores.amax(dim=2, keepdim=True) > floor, torch.nan))


def suppress_batch(output: HeadOutput, settings: ModelSettings) -> list[Detections]:
    """`suppress` for every image in one call, so that only the detections cross the bus."""
    from torchvision.ops import batched_nms  # Takes seconds to import.

    images, _, class_count = output.scores.shape
    image, anchor = output.xyxy[..., 0].isfinite().nonzero().T
    confidence, classes = output.scores[image, anchor].double().max(dim=1)
    xyxy = output.xyxy[image, anchor].double()
    kept = batched_nms(xyxy, confidence, image * class_count + classes, settings.nms_iou)
    rows = np.asarray(torch.column_stack([xyxy, confidence, classes, image])[kept].cpu())
    return [capped(rows[rows[:, -1] == index, :-1], settings) for index in range(images)]
