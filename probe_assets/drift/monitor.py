"""Watch a running model for drift. This module and its imports need only NumPy and OpenCV."""

import json
import os
import warnings
from collections import deque
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from probe_assets.core.arrays import CLASS, CONFIDENCE, Detections, Floats, Image
from probe_assets.core.errors import ProbeError, describe
from probe_assets.drift.causes import Cause, Explainer, Response
from probe_assets.drift.keeping import KeptFrames
from probe_assets.drift.measures import LOOKS, Measurer, known_mean
from probe_assets.drift.sequential import Calibration, SequentialTest

MONITOR, MONITOR_FORMAT = "monitor.json", 1
FRAMES_BETWEEN_FALSE_ALARMS = 10_000
DOUBTFUL_SHARE = 0.05
_DOUBT_STEP = 0.1
"""The threshold of doubt follows the stream, so that the share of marked scenes stays the same."""
_EXPLAINED_SCENES, _FRAMES_AN_EXPLANATION = 12, 25
_MAKE_ONE = "`probe drift MODEL DATA --out DIR` writes one."


@dataclass(frozen=True)
class Profile:
    """All that a monitor knows of the model and the reference: the content of `monitor.json`."""

    model: dict[str, str | None]
    classes: list[tuple[int, int, float]]
    """Rows of the model's id, the dataset's id and the confidence threshold."""
    measurer: Measurer
    calibration: Calibration
    explainer: Explainer
    doubtful_above: float

    @property
    def supported_frames(self) -> int:
        """How often two scenes in a row are, by chance, both beyond all of the reference's."""
        return (self.calibration.scenes + 1) ** 2

    def to_json(self) -> str:
        return json.dumps({"monitor_format": MONITOR_FORMAT, **asdict(self)}, allow_nan=False)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_bytes())
            if stored.pop("monitor_format") > MONITOR_FORMAT:
                raise ProbeError(path, "is from a later release", "Upgrade probe-assets.")
            measurer, explainer = stored["measurer"], stored["explainer"]
            measurer["sizes"] = {int(key): size for key, size in measurer["sizes"].items()}
            explainer["responses"] = [Response(**one) for one in explainer["responses"]]
            explainer["envelope"] = {key: tuple(one) for key, one in explainer["envelope"].items()}
            stored["calibration"] = Calibration(**stored["calibration"])
            stored |= {"measurer": Measurer(**measurer), "explainer": Explainer(**explainer)}
            return cls(**stored)
        except OSError as error:
            raise ProbeError(path, f"cannot be read ({error.strerror})", _MAKE_ONE) from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ProbeError(path, "is not a monitor's file", _MAKE_ONE) from error


@dataclass(frozen=True)
class Status:
    drifted: bool
    causes: list[Cause]
    """Strongest first. Empty unless it has drifted, and where no camera fault explains it."""
    doubtful: bool
    """Of this frame alone: take another before acting on it."""
    doubt: float = 0.0

    @property
    def outside_envelope(self) -> bool:
        return any(cause.outside_envelope for cause in self.causes)


class Monitor:
    """Give it each frame of one camera, in order, with the model's detections."""

    def __init__(
        self, profile: Profile, frames_between_false_alarms: float, kept: KeptFrames | None = None
    ) -> None:
        self._profile, self._kept, self._doubtful_above = profile, kept, profile.doubtful_above
        self._is_supported = frames_between_false_alarms <= profile.supported_frames
        self._test = SequentialTest(profile.calibration, frames_between_false_alarms)
        self._own_ids, self._ids, self._confidences = np.array(sorted(profile.classes)).T
        self._scenes: deque[Floats] = deque(maxlen=_EXPLAINED_SCENES)
        self._status, self._last_error, self._explained_at = Status(False, [], False), "", 0
        counted = ("frames", "alarms", "doubtful_frames", "unusable_frames", "failed_writes")
        self._counts = dict.fromkeys(counted, 0)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        frames_between_false_alarms: float = FRAMES_BETWEEN_FALSE_ALARMS,
        keep_in: str | os.PathLike[str] | None = None,
        keep_most: int = 50,
    ) -> Self:
        """`path` is a `monitor.json` or its folder. `keep_in` collects frames worth labelling."""
        if not frames_between_false_alarms >= 100:
            raise ProbeError("frames_between_false_alarms", "is too low", "Give 100 or more.")
        if keep_most < 1:
            raise ProbeError("keep_most", "is too low", "Give 1 or more.")
        profile = Profile.read(Path(path, MONITOR) if os.path.isdir(path) else Path(path))
        if frames_between_false_alarms > profile.supported_frames:
            warnings.warn(too_small(profile, frames_between_false_alarms), stacklevel=2)
        kept = None if keep_in is None else KeptFrames(Path(keep_in), keep_most)
        return cls(profile, frames_between_false_alarms, kept)

    def update(self, image_bgr: ArrayLike, detections: ArrayLike | None) -> Status:
        """Rows are `x1 y1 x2 y2 confidence class`. It never raises: a bad frame is doubtful."""
        self._counts["frames"] += 1
        try:
            self._status = self._observe(_as_image(image_bgr), self._confident(detections))
        except Exception as error:
            self._count_error("unusable_frames", error)
            self._status = Status(self._status.drifted, self._status.causes, doubtful=True)
        self._counts["doubtful_frames"] += self._status.doubtful
        return self._status

    @property
    def state(self) -> dict[str, Any]:
        """Numbers and flags, and the texts `causes` and `last_error`."""
        return self._counts | {
            "scenes": self._test.scenes,
            "evidence": self._test.evidence,
            "drifted": self._status.drifted,
            "outside_envelope": self._status.outside_envelope,
            "kept_frames": len(self._kept or ()),
            "reference_too_small": not self._is_supported,
            "causes": "; ".join(cause.description for cause in self._status.causes),
            "last_error": self._last_error,
        }

    def _observe(self, image: Image, detections: Detections) -> Status:
        test, scenes_before = self._test, self._test.scenes
        values = self._profile.measurer.measure(image, detections)
        test.update(values)
        is_new_scene, doubt = test.scenes > scenes_before, doubt_of(detections)
        # Only the scenes since the evidence began to rise show the cause, each by its last frame.
        if test.evidence < 0.25:
            self._scenes.clear()
        elif self._scenes and not is_new_scene:
            self._scenes.pop()
        self._scenes.append(values[: len(LOOKS)])
        is_new_alarm = test.is_alarmed and not self._status.drifted
        self._counts["alarms"] += is_new_alarm
        is_odd = test.is_far_out and not test.is_alarmed
        is_doubtful = is_odd or doubt > self._doubtful_above
        if is_new_scene and doubt and not is_odd:
            self._doubtful_above *= 1 + _DOUBT_STEP * (is_doubtful - DOUBTFUL_SHARE)
        is_worth_keeping = is_new_alarm or (is_new_scene and (is_doubtful or test.is_alarmed))
        if self._kept is not None and is_worth_keeping:
            try:
                self._kept.offer(image, doubt)
            except OSError as error:
                self._count_error("failed_writes", error)
        return Status(test.is_alarmed, self._causes(), is_doubtful, doubt)

    def _causes(self) -> list[Cause]:
        frames = self._counts["frames"]
        if not self._test.is_alarmed:
            return []
        if self._status.drifted and frames < self._explained_at + _FRAMES_AN_EXPLANATION:
            return self._status.causes
        self._explained_at = frames
        shift = known_mean(np.array(self._scenes)) - self._profile.calibration.centres[: len(LOOKS)]
        return self._profile.explainer.explain(shift, len(self._scenes)).causes

    def _confident(self, detections: ArrayLike | None) -> Detections:
        """With the dataset's class ids."""
        rows = np.array([] if detections is None else detections, dtype=np.float64)
        if rows.size and rows.shape[-1] != 6:
            raise ValueError(f"detections must have 6 columns, but their shape is {rows.shape}")
        rows = rows.reshape(-1, 6)
        if not (np.isfinite(rows).all() and (rows[:, 2:4] >= rows[:, :2]).all()):
            raise ValueError("detections must be finite rows of x1 y1 x2 y2 confidence class")
        known = np.searchsorted(self._own_ids[:-1], rows[:, CLASS])
        if (self._own_ids[known] != rows[:, CLASS]).any():
            raise ValueError("a detection has a class that the model lacks")
        rows[:, CLASS] = self._ids[known]
        return np.asarray(rows[rows[:, CONFIDENCE] >= self._confidences[known]])

    def _count_error(self, counter: str, error: Exception) -> None:
        self._counts[counter] += 1
        self._last_error = describe(error)


def doubt_of(detections: Detections) -> float:
    """About how many of these confident boxes are wrong."""
    return float(np.maximum(1 - detections[:, CONFIDENCE], 0).sum())


def too_small(profile: Profile, frames_between_false_alarms: float) -> str:
    needed = int(np.ceil(np.sqrt(frames_between_false_alarms))) - 1
    return (
        f"The monitor's reference has {profile.calibration.scenes} scenes, which vouch for about "
        f"{profile.supported_frames:,} frames between false alarms. For "
        f"{frames_between_false_alarms:,.0f}, hold out {needed} scenes."
    )


def _as_image(frame: ArrayLike) -> Image:
    image = np.asarray(frame)
    if image.dtype != np.uint8 or image.ndim not in (2, 3) or not image.size:
        raise ValueError(f"a frame must be 8-bit BGR or grey, not {image.dtype} {image.shape}")
    channels = image.shape[2] if image.ndim == 3 else 1
    if channels == 3:
        return image
    conversion = cv2.COLOR_GRAY2BGR if channels == 1 else cv2.COLOR_BGRA2BGR
    return np.asarray(cv2.cvtColor(image, conversion), np.uint8)
