"""Patches as training sees them: many at once, on an RGB tensor of values from 0 to 1.

A row is `x y sigma red green blue`, in that tensor's pixels and values. Left without its cutoff,
which trims only a faint skirt, a patch is the product of two bells: one matrix product paints all.
"""

import numpy as np
import torch

from probe_assets.core.arrays import Floats

_PLACES = np.linspace(-0.6, 0.6, 17)
"""Where a patch may be aimed, along each side of a box, from its centre."""


def with_blobs(image: torch.Tensor, blobs: Floats) -> torch.Tensor:
    rows = image.new_tensor(blobs)
    across = _bells(rows[:, 0], rows[:, 2], image.shape[2])
    down = _bells(rows[:, 1], rows[:, 2], image.shape[1])
    shift = torch.einsum("kch,kw->chw", rows[:, 3:, None] * down[:, None], across)
    return (image + shift).clamp(0, 1)


def steepest_blobs(gradient: torch.Tensor, boxes: Floats, sigmas: Floats, limit: float) -> Floats:
    """For each `x y width height` box, the place and colour that raise a loss most, to first order.

    `gradient` is that of the loss, with respect to the image.
    """
    places = boxes[:, :2, None] + _PLACES * boxes[:, 2:, None]
    xs, ys = gradient.new_tensor(places).unbind(1)
    widths = gradient.new_tensor(sigmas)[:, None]
    across, down = _bells(xs, widths, gradient.shape[2]), _bells(ys, widths, gradient.shape[1])
    by_row = torch.einsum("kyh,chw->kcyw", down, gradient)
    rises = torch.einsum("kcyw,kxw->kyxc", by_row, across).flatten(1, 2).cpu().numpy()
    each, best = np.arange(len(boxes)), np.abs(rises).sum(axis=2).argmax(axis=1)
    row, column = np.divmod(best, len(_PLACES))
    colours = limit * np.sign(rises[each, best])
    return np.column_stack([places[each, 0, column], places[each, 1, row], sigmas, colours])


def _bells(centres: torch.Tensor, sigmas: torch.Tensor, pixels: int) -> torch.Tensor:
    distances = torch.arange(pixels, device=centres.device) - centres[..., None]
    # The clamp keeps out denormal numbers, on which a CPU multiplies many times slower.
    return torch.exp(-0.5 * (distances / sigmas[..., None]).square().clamp(max=30))
