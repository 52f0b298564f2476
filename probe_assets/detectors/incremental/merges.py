"""The neck's upsample, concatenate and 1x1 convolution, with the convolution done first.

It is linear, so each part can take its own share of the weights: the coarse part at a quarter of
the positions, and the stem's part only where a patch changed it.
"""

import copy
from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from probe_assets.detectors.incremental.convolution import LocalConvolution


def is_merge(layers: Sequence[Any]) -> bool:
    upsample, concat, block = layers
    return (
        type(upsample).__name__ == "Upsample"
        and (upsample.scale_factor, upsample.mode) == (2, "nearest")
        and type(concat).__name__ == "Concat"
        and type(block).__name__ in ("C2f", "C3k2")
        and (upsample.f, concat.f[:-1], block.f) == (-1, [-1], -1)
    )


def split_merge(block: Any, fine_channels: int) -> tuple[LocalConvolution, list[nn.Module]]:
    """The convolution for the stem's part, and three layers to stand in for the original three."""
    whole, block.cv1 = block.cv1, nn.Identity()
    coarse, fine = copy.deepcopy(whole.conv), copy.deepcopy(whole.conv)
    coarse.weight.data = whole.conv.weight[:, :-fine_channels].detach().contiguous()
    fine.weight.data = whole.conv.weight[:, -fine_channels:].detach().contiguous()
    coarse.bias = None
    layers = [LocalConvolution(coarse, nn.Identity()), _Sum(whole.activation), block]
    return LocalConvolution(fine, nn.Identity()), layers


class _Sum(nn.Module):
    def __init__(self, activation: nn.Module) -> None:
        super().__init__()
        self.activation = activation

    def forward(self, parts: list[Tensor]) -> Tensor:
        coarse, fine = parts
        images, channels, height, width = coarse.shape
        blocks = fine.permute(0, 2, 3, 1).view(images, height, 2, width, 2, channels)
        blocks += coarse.permute(0, 2, 3, 1)[:, :, None, :, None]
        result: Tensor = self.activation(fine)
        return result
