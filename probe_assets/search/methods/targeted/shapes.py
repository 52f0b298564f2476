"""Patches of a chosen budget."""

import math

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.faults.patch import Patch, deltas_of, sigma_of
from probe_assets.search.patch_space import PatchSpace

_COUNTED_SIGMAS = math.sqrt(-2 * math.log(0.01))
_RADIUS, _SPREAD = 2, 3


def patch_of_width(space: PatchSpace, centre: Floats, sigma: float, colour: Floats) -> Patch:
    """The widest spread is the cheapest: its cutoff trims a faint skirt that costs area."""
    radius = min(max(sigma / space.high[_SPREAD], space.low[_RADIUS]), space.high[_RADIUS])
    deltas = colour * space.bounds.epsilon
    return space.candidate(np.array([*centre, radius, sigma / radius, *deltas]))[0]


def patch_of_budget(space: PatchSpace, centre: Floats, budget: float, colour: Floats) -> Patch:
    """As wide as the budget allows at this colour; fainter, if the narrowest is still too dear."""
    sigma = 8.0
    for _ in range(3):
        patch = patch_of_width(space, centre, sigma, colour)
        excess = _rough_budget(patch, space) / budget
        sigma = sigma_of(patch) / math.sqrt(excess)
    if excess > 1.3:
        colour = colour / excess
    return patch_of_width(space, centre, sigma, colour)


def enlarged(space: PatchSpace, patch: Patch, factor: float) -> Patch:
    """Of that many times the budget: stronger, as far as the bounds allow, and then wider."""
    colour = deltas_of(patch) / space.bounds.epsilon
    stronger = 1 / max(np.abs(colour).max(), 1 / factor)
    sigma = sigma_of(patch) * math.sqrt(factor / stronger)
    return patch_of_width(space, np.array([patch.cx, patch.cy]), sigma, colour * stronger)


def _rough_budget(patch: Patch, space: PatchSpace) -> float:
    """For a continuous disc, clear of the image's edges."""
    sigmas = min(_COUNTED_SIGMAS, patch.cutoff * patch.radius / sigma_of(patch))
    deltas = np.abs(deltas_of(patch))
    strong = deltas[deltas >= 0.7 * deltas.max()]
    magnitude = strong.mean() * math.exp(-0.5 * sigmas**2 * 0.15 / len(strong))
    area = math.pi * (sigmas * sigma_of(patch)) ** 2 / (space.height * space.width)
    return max(float(area * magnitude / space.bounds.epsilon), 1e-12)
