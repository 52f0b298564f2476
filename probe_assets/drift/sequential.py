"""A test that watches a stream for a lasting shift of any measure, up or down.

It is Shiryaev and Roberts', with one change: evidence is taken once from each scene, however many
nearly equal frames show it. Only the time that has passed grows with each frame. A camera that
shows one scene for ever would so never alarm, and a second rule covers that: frames have long lain
farther out than any of the reference's.
"""

import math
from collections import deque
from dataclasses import dataclass
from typing import Self

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.drift.measures import LEAST_SHIFTS, LOOKS, known_mean

_SHIFT = 2.0
"""The shift that it is tuned for, in standard deviations. It ignores one of under half that."""
_FARTHEST = 6.0
"""A scene counts as no farther out than this, so that an odd one alone raises no alarm."""
_FAR = 4.0
_FEWEST_SCENES = 8
"""A class that fewer of the reference's scenes have is not watched."""
_FRAMES_TO_FORGET = 25
"""A scene that speaks against a shift does so again after this many frames, so an alarm ends."""
_REMEMBERED = 8
_SAME_SCENE = 0.25
"""Of the usual novelty of a scene."""
_STREAMS, _STEPS, _RUN = 400, 500, 4
_SHORT, _LONG = 1_000, 10_000
"""The frames between false alarms for which the threshold is resampled."""
_MARGIN = 2.0
"""Resampling cannot show the kinds of scene that the reference lacks."""


@dataclass(frozen=True)
class Calibration:
    centres: list[float]
    spreads: list[float]
    novelty: float
    """How far a scene of the reference usually lies from the nearest of the last few."""
    thresholds: tuple[float, float]
    scenes: int
    farthest: float
    """How far out the looks of its oddest scene lie."""

    @classmethod
    def of(cls, scenes: Floats, negligible: Floats) -> Self:
        """`scenes` hold the measures of one frame of each, in their own order."""
        rng, count = np.random.default_rng(0), len(scenes)
        # Each stream has a reference of its own, since ours too is only a sample.
        resampled = [_scaling(rng.choice(scenes, count), negligible) for _ in range(_STREAMS)]
        centres, spreads = np.swapaxes(resampled, 0, 1)
        evidence, peaks = np.full((_STREAMS, 2 * scenes.shape[1]), -np.inf), np.zeros(_STREAMS)
        for _ in range(_STEPS // _RUN):
            first = rng.integers(count, size=_STREAMS)
            for step in range(_RUN):
                scores = _scores(scenes[(first + step) % count], centres, spreads)
                evidence = np.logaddexp(evidence, 0) + _log_ratios(scores)
                peaks = np.maximum(peaks, evidence.max(axis=1))
        quiet = np.exp(-_STEPS / np.array([_SHORT, _LONG]))
        short, long = (np.quantile(peaks, quiet) + _MARGIN).tolist()

        centre, spread = _scaling(scenes, negligible)
        scores = _scores(scenes, centre, spread)
        others = np.arange(count)[:, None] + rng.integers(1, max(count, 2), (count, _REMEMBERED))
        novelty = float(np.median([*map(_novelty, scores, scores[others % count])]))
        farthest = max(float(abs(scores[:, : len(LOOKS)]).max()), _FAR)
        return cls(
            centre.tolist(), spread.tolist(), max(novelty, 0.1), (short, long), count, farthest
        )

    def threshold(self, frames_between_false_alarms: float) -> float:
        short, long = self.thresholds
        # With a slope of 1 or more, a threshold for single frames holds for runs of any length.
        slope = max((long - short) / math.log(_LONG / _SHORT), 1)
        wanted = math.log(frames_between_false_alarms)
        if_normal = wanted + math.log(2 * len(self.centres))
        # However far out a scene lies, n others show only that its like is rarer than 1 in n + 1.
        if_unknown = wanted / math.log(self.scenes + 1) * (_SHIFT * _FARTHEST - _SHIFT**2 / 2)
        return max(long + slope * (wanted - math.log(_LONG)), if_normal, if_unknown)


class SequentialTest:
    def __init__(self, calibration: Calibration, frames_between_false_alarms: float) -> None:
        self.threshold = calibration.threshold(frames_between_false_alarms)
        self.is_alarmed, self.is_far_out, self.scenes, self.evidence = False, False, 0, 0.0
        self._centres, self._spreads = np.array([calibration.centres, calibration.spreads])
        self._usual_novelty = calibration.novelty
        self._recent: deque[Floats] = deque(maxlen=_REMEMBERED)
        self._before = self._now = np.full(2 * len(self._centres), -np.inf)
        self._alarms = np.zeros(len(self._now) + 1, bool)
        self._frames_of_scene, self._weight = 0, 1.0
        # One scene in n + 1 lies beyond all n by chance, so this adds half of the false alarms.
        self._patience = 2 * frames_between_false_alarms / (calibration.scenes + 1)
        self._farthest, self._far_frames = calibration.farthest, 0.0

    def update(self, values: Floats) -> None:
        scores = _scores(values, self._centres, self._spreads)
        novelty = _novelty(scores, np.array(self._recent)) if self._recent else math.inf
        if novelty >= _SAME_SCENE * self._usual_novelty:
            self._recent.append(scores)
            # The cap lets an alarm end soon after its cause does.
            self._before = np.minimum(self._now, self.threshold + _SHIFT * _FARTHEST)
            self._frames_of_scene, self._weight = 0, min(novelty / self._usual_novelty, 1)
            self.scenes += 1
        self._frames_of_scene += 1
        ratios = _log_ratios(scores)
        if self._frames_of_scene > 1:
            self._before = self._before + np.minimum(ratios, 0) / _FRAMES_TO_FORGET
        waited = np.logaddexp(self._before, math.log(self._frames_of_scene))
        self._now = waited + self._weight * ratios

        self.is_far_out = bool(abs(scores[: len(LOOKS)]).max() > self._farthest)
        far_frames = self._far_frames + (1 if self.is_far_out else -4)
        self._far_frames = min(max(far_frames, 0), self._patience)

        evidence = np.append(self._now / self.threshold, self._far_frames / self._patience)
        # What raised an alarm holds it until half of the evidence is gone.
        self._alarms = evidence >= 1 - self._alarms / 2
        self.evidence, self.is_alarmed = float(evidence.max()), bool(self._alarms.any())


def _scaling(scenes: Floats, negligible: Floats) -> tuple[Floats, Floats]:
    centres = known_mean(scenes)
    spreads = np.hypot(np.sqrt(known_mean((scenes - centres) ** 2)), 2 * negligible)
    is_too_rare = np.isfinite(scenes).sum(axis=0) < min(_FEWEST_SCENES, len(scenes))
    return np.nan_to_num(centres), np.where(is_too_rare, 1e9, spreads)


def _scores(values: Floats, centres: Floats, spreads: Floats) -> Floats:
    """How far out each measure lies, in standard deviations; 0 where there is none."""
    scores = (values - centres) / spreads
    scores[np.isnan(scores)] = 0
    looks = scores[..., : len(LOOKS)]
    np.maximum(looks, LEAST_SHIFTS, out=looks)
    return scores


def _log_ratios(scores: Floats) -> Floats:
    both_ways = np.concatenate([scores, -scores], axis=-1)
    return np.asarray(_SHIFT * np.minimum(both_ways, _FARTHEST) - _SHIFT**2 / 2)


def _novelty(scores: Floats, earlier: Floats) -> float:
    """The size is left out: it jumps whenever a borderline box comes or goes."""
    looks = slice(len(LOOKS) - 1)
    return float(((earlier[:, looks] - scores[looks]) ** 2).mean(axis=1).min())
