"""From a whole batch's anchors to its detections, without leaving the network's device."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from probe_assets.core.arrays import CONFIDENCE, Detections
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


def suppress_batch(output: HeadOutput, settings: ModelSettings) -> Tensor:
    """`suppress` in one call. Images x detections x 6, filled up with at least one row of zeros."""
    from torchvision.ops import batched_nms  # Takes seconds to import.

    images, _, class_count = output.scores.shape
    image, anchor = output.xyxy[..., 0].isfinite().nonzero().T
    confidence, classes = output.scores[image, anchor].double().max(dim=1)
    xyxy = output.xyxy[image, anchor].double()
    rivals = image if settings.agnostic_nms else image * class_count + classes
    kept = batched_nms(xyxy, confidence, rivals, settings.nms_threshold)
    kept = kept[image[kept].argsort(stable=True)]
    rows = torch.column_stack([xyxy, confidence, classes])[kept]
    by_image = pad_sequence(list(rows.split(image[kept].bincount(minlength=images).tolist())), True)
    return torch.nn.functional.pad(by_image, (0, 0, 0, 1))


def fetched(batch: Tensor, settings: ModelSettings) -> list[Detections]:
    """In one transfer."""
    return [capped(rows[rows[:, CONFIDENCE] > 0], settings) for rows in batch.cpu().numpy()]
