"""Paint a cause on images: to learn what it does to the measures, and to train for it."""

from collections.abc import Iterable, Sequence
from typing import Any

import cv2
import numpy as np

from probe_assets.core.arrays import Floats, Image
from probe_assets.drift.causes import SCALE, Cause, Envelope, Explainer, Response
from probe_assets.drift.measures import LOOKS, Measurer, looks_of, zoomed
from probe_assets.faults.built_in import EVERYDAY

WINDOWS = 16
"""How many of the reference's windows each fault is painted on."""
IN_PIXELS = {"defocus": "sigma", "motion": "length", "low_resolution": "pixel"}
_RUNGS = np.array([0, 0.125, 0.25, 0.375, 0.5, 0.75, 1, 1.4, 2])
"""In multiples of a fault's default limit, which a real camera may pass."""
_VARIANTS: dict[str, Sequence[float | None]] = {
    "colour_cast": range(0, 360, 30),
    "haze": (110, 170, 230),
    "motion": (0, 22, 45, 68, 90, 112, 135, 158, None),
    SCALE: (None, cv2.INTER_LINEAR, cv2.INTER_CUBIC),
}
"""A closer lens is as sharp as before. Scale's other variants are frames that were resized."""
_SHORTEST_SIDE = 24
"""Smaller objects would keep every blur that is tried below what a real lens does."""


def ladders(side: float) -> list[tuple[str, Floats]]:
    """The amounts that are tried, from none upwards, for objects of this side."""

    def of(name: str, limit: str) -> Floats:
        return np.asarray(_RUNGS * EVERYDAY[name].limits()[limit].default)

    return [
        ("exposure", -of("exposure", "darker")),
        ("exposure", of("exposure", "brighter")),
        ("colour_cast", of("colour_cast", "gain")),
        ("haze", of("haze", "opacity").clip(max=0.95)),
        *((name, of(name, key) * max(side, _SHORTEST_SIDE)) for name, key in IN_PIXELS.items()),
        ("sensor_noise", of("sensor_noise", "sigma")),
        ("compression", np.array([100.0, 85, 70, 55, 40, 28, 15, 10, 5])),
        (SCALE, 1.6**_RUNGS),
        (SCALE, 1.6**-_RUNGS),
    ]


def paint(
    image: Image, name: str, amount: float, variant: float | None, rng: np.random.Generator
) -> Image:
    """A camera fault in its own unit, with lengths in this image's pixels."""
    fault = EVERYDAY[name]
    numbers: dict[str, Any] = dict.fromkeys(fault.limits(), abs(amount))
    for key, (low, high, _) in fault.parameters().items():
        free = rng.uniform(low, high) if variant is None else variant
        numbers[key] = amount if name == "exposure" else free
    numbers |= {"name": name, "severity": 1.0, "seed": int(rng.integers(2**31)), "side": 1.0}
    return fault(**numbers).render(image)[0]


def with_causes(
    image: Image, causes: Iterable[Cause], long_side: int, rng: np.random.Generator
) -> Image:
    """The image under each cause but `scale`, which moves boxes and is left to the caller.

    `long_side` is that of the frames which the causes' lengths refer to.
    """
    for cause in causes:
        if cause.name != SCALE:
            zoom = max(image.shape[:2]) / long_side if cause.name in IN_PIXELS else 1
            image = paint(image, cause.name, cause.amount * zoom, cause.variant, rng)
    return image


def make_explainer(
    measurer: Measurer, windows: Sequence[Image], scenes: Floats, envelope: Envelope
) -> Explainer:
    """`scenes` are the reference's mean measures, a row each, and `windows` a few of its own."""
    rng, untouched = np.random.default_rng(0), np.mean([*map(looks_of, windows)], axis=0)

    def shift(name: str, amount: float, variant: float | None) -> list[float]:
        if name == SCALE:
            changed = [_resized(window, amount, variant) for window in windows]
        else:
            own = amount / measurer.pixel if name in IN_PIXELS else amount
            changed = [paint(window, name, own, variant, rng) for window in windows]
        looks = np.mean([*map(looks_of, changed)], axis=0) - untouched
        return [*looks.round(4).tolist(), float(np.log(amount)) if name == SCALE else 0.0]

    responses = [
        Response(
            name,
            variant,
            amounts.tolist(),
            [[0.0] * len(LOOKS), *(shift(name, amount, variant) for amount in amounts[1:])],
        )
        for name, amounts in ladders(measurer.side)
        for variant in _VARIANTS.get(name, [None])
    ]
    looks = np.ma.masked_invalid(scenes[:, : len(LOOKS)])
    deviations = (looks - looks.mean(axis=0)).filled(0)
    covariance = deviations.T @ deviations / max(len(scenes) - 1, 1)
    # Correlations among a few scenes are too strong to be relied on.
    trust = len(scenes) / (len(scenes) + len(LOOKS) / 4)
    covariance = trust * covariance + (1 - trust) * np.diag(np.diag(covariance))
    return Explainer(responses, covariance.tolist(), len(scenes), envelope)


def _resized(window: Image, zoom: float, interpolation: float | None) -> Image:
    if interpolation is None:
        return window
    # Those who choose a better way to enlarge also choose a better way to shrink.
    is_averaged = zoom < 1 and interpolation == cv2.INTER_CUBIC
    how = cv2.INTER_AREA if is_averaged else int(interpolation)
    return zoomed(np.asarray(cv2.resize(window, None, None, zoom, zoom, how), np.uint8), 1)
