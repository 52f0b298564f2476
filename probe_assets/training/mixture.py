"""Which images one epoch shows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probe_assets.datasets.dataset import Sample
from probe_assets.training.balancing import draw_by_group, draw_evenly
from probe_assets.training.restyling import Restyler

_MOST_REPEATS = 20
"""Of a case in an epoch. One photograph must not fill a large run by itself."""
_NEW_CAMERA_SHARE = 0.5
_LARGEST_SHARE = 0.75
"""Of the new camera's part, for the cases and for the frames."""


class Shown(NamedTuple):
    sample: Sample
    is_new: bool = False
    """A case, a frame or a restyled image: the parent is not to be trusted on it."""
    restyler: Restyler | None = None


def case_repeats(images: int, cases: int, share: float) -> int:
    """How often a pass over the images shows each case."""
    return min(max(round(share * images / cases), 1), _MOST_REPEATS) if cases else 0


def with_cases_repeated(
    images: Sequence[Sample],
    cases: Sequence[Sample],
    case_share: float,
    count: int,
    rng: np.random.Generator,
    *,
    by_group: bool,
) -> list[Shown]:
    showings = len(cases) * case_repeats(len(images), len(cases), case_share)
    of_cases = round(count * showings / (len(images) + showings))
    draw = draw_by_group if by_group else draw_evenly
    return [*map(Shown, draw(images, count - of_cases, rng)), *_new(cases, of_cases, rng)]


def with_new_camera(
    images: Sequence[Sample],
    cases: Sequence[Sample],
    frames: Sequence[Sample],
    restyler: Restyler,
    count: int,
    rng: np.random.Generator,
) -> list[Shown]:
    """`frames` have the model's own labels. A person's are better, so the cases come first."""
    new, real = round(count * _NEW_CAMERA_SHARE), list[Shown]()
    for samples in (cases, frames):
        room = min(int(new * _LARGEST_SHARE), new - len(real))
        real += _new(samples, min(room, _MOST_REPEATS * len(samples)), rng)
    restyled = (Shown(one, True, restyler) for one in draw_by_group(images, new - len(real), rng))
    return [*map(Shown, draw_by_group(images, count - new, rng)), *real, *restyled]


def _new(samples: Sequence[Sample], count: int, rng: np.random.Generator) -> list[Shown]:
    return [Shown(sample, is_new=True) for sample in draw_evenly(samples, count, rng)]
