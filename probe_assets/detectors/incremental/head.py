"""YOLO's detection head, with the box branch run only at the anchors that need a box."""

from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from probe_assets.detectors.incremental.convolution import LocalConvolution

_NEIGHBOURS = np.ones((3, 3), np.uint8)


class HeadOutput(NamedTuple):
    scores: Tensor
    """Images x anchors x classes."""
    xyxy: Tensor
    """Images x anchors x 4; NaN where the box was not needed."""


class SparseHead:
    def __init__(self, head: Any) -> None:
        self._head = head
        self._box_branches = [
            (_GatheredConvolution(first), _GatheredConvolution(second), last)
            for first, second, last in head.cv2
        ]

    def __call__(self, features: list[Tensor], floor: float) -> HeadOutput:
        scores, boxes = [], []
        for level, feature in enumerate(features):
            level_scores = self._head.cv3[level](feature).float().sigmoid().permute(0, 2, 3, 1)
            needed = level_scores.amax(dim=3) > floor
            xyxy = torch.full((*needed.shape, 4), torch.nan)
            if needed.any():
                xyxy[needed] = self._boxes(level, feature.permute(0, 2, 3, 1), needed)
            scores.append(level_scores.flatten(1, 2))
            boxes.append(xyxy.flatten(1, 2))
        return HeadOutput(torch.cat(scores, dim=1), torch.cat(boxes, dim=1))

    def _boxes(self, level: int, feature: Tensor, needed: Tensor) -> Tensor:
        first, second, last = self._box_branches[level]
        grown = [cv2.dilate(one, _NEIGHBOURS) for one in needed.numpy().view(np.uint8)]
        around = torch.from_numpy(np.stack(grown)).bool()
        hidden = first(feature, around)
        spread_out = hidden.new_zeros((*needed.shape, hidden.shape[1]))
        spread_out[around] = hidden
        distances = functional.linear(second(spread_out, needed), last.weight.flatten(1), last.bias)
        if (bins := self._head.reg_max) > 1:
            distances = distances.view(-1, 4, bins).softmax(dim=2) @ torch.arange(float(bins))
        centres = needed.nonzero()[:, [2, 1]] + 0.5
        xyxy = torch.cat([centres - distances[:, :2], centres + distances[:, 2:]], dim=1)
        return xyxy * float(self._head.stride[level])


class _GatheredConvolution:
    """A 3x3 convolution at chosen positions, as one matrix product over their neighbourhoods."""

    def __init__(self, layer: LocalConvolution) -> None:
        if (layer.kernel, layer.stride, layer.padding, layer.conv.groups) != (3, 1, 1, 1):
            raise TypeError("the box branch is not two plain 3x3 convolutions")
        self._layer = layer
        self._matrix = layer.conv.weight.detach().permute(0, 2, 3, 1).flatten(1).contiguous()

    def __call__(self, source: Tensor, positions: Tensor) -> Tensor:
        _, height, width, channels = source.shape
        image, y, x = positions.nonzero().T[:, :, None]
        y, x = y + torch.arange(9) // 3 - 1, x + torch.arange(9) % 3 - 1
        inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
        rows = ((image * height + y) * width + x) * inside
        neighbours = source.reshape(-1, channels).index_select(0, rows.flatten()).float()
        neighbours[~inside.flatten()] = 0
        summed = functional.linear(
            neighbours.view(len(rows), -1), self._matrix, self._layer.conv.bias
        )
        result: Tensor = self._layer.activation(summed)
        return result
