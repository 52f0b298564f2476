"""Paint and resize on a GPU, so that only seven numbers a patch cross the bus."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from probe_assets.core.arrays import Image, Integers
from probe_assets.detectors.incremental.network import as_input
from probe_assets.detectors.letterbox import PADDING_LEVEL, Letterbox
from probe_assets.faults.patch import Patch, sigma_of
from probe_assets.faults.protocol import Candidate, render

_WEIGHT_ONE = 2048


def painter_for(
    letterbox: Letterbox, image: Image, device: str
) -> Callable[[Sequence[Candidate]], Tensor]:
    """From candidates to a batch of network inputs."""
    if device == "cpu":
        return partial(_painted_on_cpu, letterbox, image)
    return _DevicePainter(letterbox, image, device)


def _painted_on_cpu(letterbox: Letterbox, image: Image, candidates: Sequence[Candidate]) -> Tensor:
    return as_input(np.stack([letterbox.fit(render(image, one)[0]) for one in candidates]))


class _DevicePainter:
    """Only the source pixels that bilinear resizing reads are kept, and painted."""

    def __init__(self, letterbox: Letterbox, image: Image, device: str) -> None:
        self._letterbox, self._image = letterbox, image
        self._window, self._input_hw = letterbox.place(*image.shape[:2])
        rows, row_weights = _taps(image.shape[0], self._window.height)
        columns, column_weights = _taps(image.shape[1], self._window.width)
        self._pixels = torch.from_numpy(image[rows][:, columns]).to(device).float()
        self._y, self._x, self._row_weights, self._column_weights = (
            torch.from_numpy(values).to(device, torch.int32)
            for values in (rows, columns, row_weights, column_weights)
        )

    def __call__(self, candidates: Sequence[Candidate]) -> Tensor:
        """An everyday fault has one definition, which is for a CPU."""
        faults = (fault for candidate in candidates for fault in candidate)
        if self._letterbox.grey or not all(isinstance(fault, Patch) for fault in faults):
            return _painted_on_cpu(self._letterbox, self._image, candidates).to(self._pixels.device)
        pixels = self._pixels.expand(len(candidates), -1, -1, -1)
        for turn in range(max(map(len, candidates))):
            numbers = torch.tensor(
                [_numbers(candidate, turn) for candidate in candidates], device=pixels.device
            )[:, None, None]
            cx, cy, reach, sigma = numbers[..., :4].unbind(dim=3)
            squared = (self._y[:, None] - cy) ** 2 + (self._x - cx) ** 2
            mask = torch.exp(-squared / (2 * sigma**2)) * (squared <= reach**2)
            pixels = (pixels + mask[..., None] * numbers[..., 4:]).round().clamp(0, 255)

        # OpenCV's fixed-point arithmetic, so that the CPU's reference pass sees the same levels.
        across = pixels.int() * self._column_weights[:, None]
        across = (across[:, :, 0::2] + across[:, :, 1::2]) >> 4
        down = (across * self._row_weights[:, None, None]) >> 16
        fitted = pixels.new_full((len(candidates), *self._input_hw, 3), PADDING_LEVEL)
        fitted[:, *self._window.slices] = ((down[:, 0::2] + down[:, 1::2] + 2) >> 2).float()
        return fitted.flip(3).permute(0, 3, 1, 2) / 255


def _numbers(candidate: Candidate, turn: int) -> list[float]:
    if turn >= len(candidate):
        return [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0]
    patch = candidate[turn]
    assert isinstance(patch, Patch)
    shape = [patch.cx, patch.cy, patch.cutoff * patch.radius, sigma_of(patch)]
    return [float(number) for number in (*shape, patch.delta_b, patch.delta_g, patch.delta_r)]


def _taps(source: int, target: int) -> tuple[Integers, Integers]:
    """For each target pixel in turn, the two source pixels that it mixes, and their weights."""
    centres = ((np.arange(target) + 0.5) * source / target - 0.5).astype(np.float32)
    before = np.floor(centres)
    indices = np.column_stack([before, before + 1]).clip(0, source - 1)
    weights = np.rint(np.column_stack([1 - (centres - before), centres - before]) * _WEIGHT_ONE)
    return indices.astype(np.int64).ravel(), weights.astype(np.int64).ravel()
