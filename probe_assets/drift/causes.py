"""Name the camera faults, or the change of scale, that explain how new frames look.

Each fault's effect on the measures is known from painting it on the reference. The causes are
those whose effects add up to what is seen. `Monitor` does this too, so it needs only NumPy.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.drift.measures import LEAST_SHIFTS, LOOKS
from probe_assets.faults.amounts import amount as rounded
from probe_assets.faults.amounts import percent

SCALE = "scale"
UNITS = {
    "exposure": "stops",
    "colour_cast": "gain",
    "haze": "opacity",
    "defocus": "px",
    "motion": "px",
    "low_resolution": "px",
    "sensor_noise": "levels",
    "compression": "JPEG quality",
    SCALE: "times",
}
_HUES = ("red", "yellow", "green", "cyan", "blue", "magenta")
_MOST_CAUSES = 3
_STEPS_A_RUNG = 8
_PAINTING_ERROR = 0.15
"""No real lens blurs quite as ours does, so a shift is matched only to within this share of it."""
_NOTABLE = 3
_FINEST = {"low_resolution": 1.5}
"""Smaller pixels only soften a frame, as defocus does."""
_LEAST_GAIN, _LEAST_SHARE = 10.0, 0.05
"""A cause must take this much off the squared distance, and this share of it."""

Envelope = dict[str, tuple[float, float]]
"""By fault, the least and the greatest amount under which the model holds."""


@dataclass(frozen=True)
class Cause:
    name: str
    amount: float
    unit: str
    description: str
    variant: float | None = None
    """A cast's hue, a veil's grey or a streak's angle. None is a streak at any angle."""
    envelope: tuple[float, float] | None = None
    outside_envelope: bool | None = None


class Explanation(NamedTuple):
    causes: list[Cause]
    unexplained: float
    """The share of the difference that they leave."""
    remainder: list[str]
    """The largest changes that they leave, in words."""


@dataclass(frozen=True)
class Response:
    """How `LOOKS` shift as one fault grows. The first amount changes nothing."""

    name: str
    variant: float | None
    amounts: list[float]
    shifts: list[list[float]]


@dataclass(frozen=True)
class Explainer:
    responses: list[Response]
    covariance: list[list[float]]
    """Of `LOOKS`, among the reference's scenes."""
    scenes: int
    envelope: Envelope

    def explain(self, shift: Floats, scenes: float) -> Explanation:
        """`shift` leads from the reference's mean `LOOKS` to those of so many new scenes."""
        is_known, shift = ~np.isnan(shift), np.nan_to_num(shift).clip(LEAST_SHIFTS)
        slack = np.array([one.negligible for one in LOOKS.values()]) + _PAINTING_ERROR * abs(shift)
        doubt = np.array(self.covariance) * (1 / self.scenes + 1 / scenes) + np.diag(slack**2)
        whiten = np.linalg.inv(np.linalg.cholesky(doubt[is_known][:, is_known])).T
        points, shifts = self._candidates
        seen, effects = shift[is_known] @ whiten, shifts[:, is_known] @ whiten
        names = np.array([response.name for response, _ in points])
        # A fault with many variants has as many chances to fit by luck.
        variants = Counter(response.name for response in self.responses)
        handicaps = 2 * np.log([variants[name] for name in names.tolist()])
        lengths = (effects**2).sum(axis=1) + handicaps

        def distance(chosen: list[int]) -> float:
            return float(((seen - effects[chosen].sum(axis=0)) ** 2).sum())

        def best_beside(others: list[int]) -> int:
            distances = lengths - 2 * effects @ (seen - effects[others].sum(axis=0))
            for other in others:
                distances[names == names[other]] = np.inf
            return int(distances.argmin())

        chosen: list[int] = []
        least_gain = max(_LEAST_GAIN, _LEAST_SHARE * distance([]))
        while len(chosen) < _MOST_CAUSES:
            trial = [*chosen, best_beside(chosen)]
            for _ in range(2 * len(chosen)):  # The earlier ones stood in for the new one.
                trial = [*trial[1:], best_beside(trial[1:])]
            if distance(chosen) - distance(trial) < least_gain:
                break
            chosen = trial
        chosen.sort(key=lambda point: distance([point]))
        causes = [self._cause(*points[point]) for point in chosen]
        left = is_known * (shift - shifts[chosen].sum(axis=0)) / np.sqrt(doubt.diagonal())
        left = left.clip(LEAST_SHIFTS)
        remainder = [
            [*LOOKS.values()][column].of(left[column])
            for column in np.argsort(-abs(left))[:_MOST_CAUSES]
            if abs(left[column]) > _NOTABLE
        ]
        return Explanation(causes, distance(chosen) / max(distance([]), 1e-9), remainder)

    @cached_property
    def _candidates(self) -> tuple[list[tuple[Response, float]], Floats]:
        points, shifts = [], []
        for response in self.responses:
            rungs = np.column_stack([response.amounts, response.shifts])
            shares = np.arange(1, _STEPS_A_RUNG + 1)[:, None, None] / _STEPS_A_RUNG
            between = np.vstack(rungs[:-1] + shares * np.diff(rungs, axis=0))
            between = between[between[:, 0] >= _FINEST.get(response.name, -np.inf)]
            points += [(response, amount) for amount in between[:, 0].tolist()]
            shifts.append(between[:, 1:])
        return points, np.vstack(shifts).clip(LEAST_SHIFTS)

    def _cause(self, response: Response, amount: float) -> Cause:
        name, variant, amount = response.name, response.variant, float(f"{amount:.3g}")
        envelope = self.envelope.get(name)
        is_outside = None if envelope is None else not envelope[0] <= amount <= envelope[1]
        description = describe(name, amount, variant)
        return Cause(name, amount, UNITS[name], description, variant, envelope, is_outside)


def describe(name: str, amount: float, variant: float | None = None) -> str:
    size = rounded(abs(amount))
    hue = "colour" if variant is None else _HUES[round(variant / 60) % len(_HUES)]
    return {
        "exposure": f"{size} stop{'s' * (size != '1')} {'darker' if amount < 0 else 'brighter'}",
        "colour_cast": f"a {hue} cast of {percent(amount)}",
        "haze": f"a veil of haze, {percent(amount)} opaque",
        "defocus": f"defocus of {size} px",
        "motion": f"motion blur over {size} px",
        "low_resolution": f"pixels {size} px wide",
        "sensor_noise": f"sensor noise of {size} levels",
        "compression": f"JPEG at quality {amount:.0f}",
        SCALE: f"objects {percent(abs(amount - 1))} {'smaller' if amount < 1 else 'larger'}",
    }[name]
