"""One failure in words and in pictures, which are drawn from its stored numbers."""

import json
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cv2
import numpy as np

from probe_assets.analysis.audit import FIXED, NEW, REOPENED
from probe_assets.analysis.ranking import MEANINGS, NamedFailure
from probe_assets.catalogue.failure import NO_CHANGE, StoredRow, box_of, faults_of
from probe_assets.core.arrays import Floats, Image
from probe_assets.core.boxes import pairwise_iou
from probe_assets.core.verdicts import Thresholds, Verdict
from probe_assets.faults.patch import patches_in, sigma_of
from probe_assets.faults.protocol import render
from probe_assets.faults.scenarios.geometry import moved_boxes
from probe_assets.faults.scenarios.transformations import TRANSFORMATION
from probe_assets.faults.stored import fault_name
from probe_assets.storage.records import Tone

PANEL_SIDE, FRAME_SIDE = 176, 480
SURROUNDINGS = 1.7
"""A panel's side, in lengths of what it shows."""
CLEAN = "clean"
_OF_THE_BOX = (Verdict.MISSED, Verdict.MISLOCALIZED)
_AMPLIFICATION = 3
_NO_BOXES = np.empty((0, 4))
_JPEG = [
    *(cv2.IMWRITE_JPEG_QUALITY, 90, cv2.IMWRITE_JPEG_OPTIMIZE, 1),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
]


class Mark(NamedTuple):
    """A `label`, a box that was `found`, or a patch's `ring`; in hundredths of the panel."""

    kind: str
    x1: float
    y1: float
    x2: float
    y2: float


class Panel(NamedTuple):
    view: str
    """`clean`, `perturbed`, `old`, `new` or `difference`."""
    title: str
    caption: str
    jpeg: bytes
    """Never enlarged, and with no marks, so that panels share it and it stays small."""
    marks: list[Mark]


@dataclass(frozen=True)
class Card:
    id: str
    image: str
    heading: str
    tone: Tone
    strength: str
    sentence: str
    tags: dict[str, str]
    """What a gallery filters by."""
    is_labelled: bool
    """If not, the box that it is judged by is the model's own, from the untouched image."""
    panels: list[Panel] = field(default_factory=list)
    command: str = ""
    mildness: float = 0.0
    place: str = ""
    """Near-copies share it."""


def make_card(failure: StoredRow, clean: Image | None, shown_at: Thresholds) -> Card:
    """Without the image it has no panels. Only confident detections are drawn."""
    named = NamedFailure.of(failure)
    tags = {
        "model": failure.get("model"),
        "class": named.class_name,
        "verdict": named.verdict,
        "fault": CLEAN if named.description == NO_CHANGE else _fault(failure),
        "check": failure.get("check"),
        "status": failure.get("status"),
    }
    strength = "no fault" if named.description == NO_CHANGE else named.description
    if isinstance(reopens := failure.get("reopens"), str):
        strength += f", in place of {reopens}"
    card = Card(
        named.id,
        named.image,
        *_heading(failure, named.verdict),
        strength,
        named.sentence,
        {name: str(value) for name, value in tags.items() if isinstance(value, str)},
        is_labelled=failure.get("labelled") is not False,
    )
    return card if clean is None else replace(card, panels=_panels(card, failure, clean, shown_at))


def boxed_picture(
    image: Image,
    title: str,
    caption: str = "",
    *,
    labels: Floats = _NO_BOXES,
    found: Floats = _NO_BOXES,
    focus: Floats | None = None,
) -> Panel:
    """The surroundings of the box `focus`, or the whole frame. Rows of boxes start with xyxy."""
    if focus is None:
        height, width = image.shape[:2]
        zoom = min(1.0, FRAME_SIDE / max(height, width))
        size = max(1, round(width * zoom)), max(1, round(height * zoom))
        jpeg = _encoded(np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8))
        corner, extent = np.zeros(2), np.array([width, height])
    else:
        crop = _Crop(image, focus, np.empty((0, 2)))
        jpeg, corner, extent = crop.jpeg, crop.corner, np.full(2, crop.side)
    boxes = [*(("label", box) for box in labels), *(("found", box) for box in found)]
    marks = [_mark(kind, box, corner, extent) for kind, box in boxes]
    return Panel("", title, caption, jpeg, marks)


def _heading(failure: StoredRow, verdict: str) -> tuple[str, Tone]:
    """Of two models, what became of the failure leads, and the colour is that of the newer."""
    was, now = failure.get("old_verdict"), failure.get("new_verdict")
    if not isinstance(now, str):
        return verdict.replace("_", " "), _tone(verdict)
    now = now.replace("_", " ")
    if failure.get("status") == REOPENED:
        return f"reopened: now {verdict}", "warning"
    if failure.get("status") == FIXED:
        return f"was {verdict}, now correct", "good"
    if was == now or not isinstance(was, str):
        return f"{'still ' * (was == now)}{now}", _tone(now)
    return f"was {was.replace('_', ' ')}, now {now}", _tone(now)


def _tone(verdict: str) -> Tone:
    if verdict in MEANINGS:
        return "warning" if verdict in (Verdict.AMBIGUOUS, Verdict.MISLOCALIZED) else "bad"
    return "good" if verdict == Verdict.CORRECT else "unknown"


def _fault(failure: StoredRow) -> str:
    if failure["kind"] == TRANSFORMATION:
        return str(json.loads(failure["perturbation"])["name"])
    return fault_name(failure["kind"])


def _panels(card: Card, failure: StoredRow, clean: Image, shown_at: Thresholds) -> list[Panel]:
    box = np.array(box_of(failure), dtype=np.float64)
    faults = faults_of(failure)
    changed, matrix = render(clean, faults)
    moved, patches = moved_boxes(box[None], matrix)[0], patches_in(faults)
    centres = np.array([(patch.cx, patch.cy) for patch in patches]).reshape(-1, 2) + 0.5
    before, after = _Crop(clean, box, centres), _Crop(changed, moved, centres)
    rings = [
        after.mark("ring", np.hstack([centre - 2 * sigma_of(patch), centre + 2 * sigma_of(patch)]))
        for centre, patch in zip(centres, patches, strict=True)
    ]

    def panel(view: str, title: str, crop: _Crop, stored: object) -> Panel:
        detections = json.loads(stored) if isinstance(stored, str) else None
        seen = [
            one
            for one in detections or ()
            if one["confidence"] >= shown_at.confidence_of(one["class"])
        ]
        caption = ", ".join(f"{one['class']} {one['confidence']:.2f}" for one in seen)
        # A moved label is known only within bounds, so its IoU would not be the one judged.
        if seen and matrix is None and card.is_labelled and card.tags["verdict"] in _OF_THE_BOX:
            boxes = np.array([one["xyxy"] for one in seen])
            caption += f" (IoU {pairwise_iou(box[None], boxes).max():.2f})"
        marks = [
            *([crop.mark("label", crop.focus)] if "true_class" in failure else []),
            *(crop.mark("found", np.array(one["xyxy"])) for one in seen),
            *(rings if crop is after else []),
        ]
        return Panel(
            view, title, "" if detections is None else caption or "nothing", crop.jpeg, marks
        )

    seen_clean = failure["clean_detections"] if faults else None
    panels = [panel(CLEAN, _clean_title(failure) if faults else CLEAN, before, seen_clean)]
    if "old_detections" in failure:
        panels += [
            panel(side, f"{side} model", after, failure[f"{side}_detections"])
            for side in ("old", "new")
        ]
    else:
        title = "perturbed" if faults else "detected"
        panels.append(panel("perturbed", title, after, failure["detections"]))
    if faults and all(fault.is_local for fault in faults):
        gap = cv2.addWeighted(after.pixels, _AMPLIFICATION, before.pixels, -_AMPLIFICATION, 128)
        title = f"difference ×{_AMPLIFICATION}"
        panels.append(Panel("difference", title, "", _encoded(np.asarray(gap)), rings))
    return panels


def _clean_title(failure: StoredRow) -> str:
    """The stored clean detections are those of the model that the failure was found on."""
    if "old_detections" not in failure:
        return CLEAN
    if failure.get("check") == "fixed" or failure.get("origin") in ("earlier", "given"):
        return "clean, earlier model"
    is_fresh = failure.get("status", NEW) == NEW or isinstance(failure.get("reopens"), str)
    return f"clean, {'new' if is_fresh else 'old'} model"


class _Crop:
    def __init__(self, image: Image, focus: Floats, also: Floats) -> None:
        points = np.vstack([focus[:2], focus[2:4], also])
        near, far = points.min(axis=0), points.max(axis=0)
        self.focus, self.side = focus, round(max(SURROUNDINGS * (far - near).max(), 32))
        self.corner = np.round((near + far - self.side) / 2)
        size = min(self.side, PANEL_SIDE)
        zoom = size / self.side
        shift = (0.5 - self.corner) * zoom - 0.5
        matrix = np.array([[zoom, 0, shift[0]], [0, zoom, shift[1]]])
        view = cv2.warpAffine(image, matrix, (size, size), borderValue=(40, 40, 40))
        self.pixels: Image = np.asarray(view, np.uint8)
        self.jpeg = _encoded(self.pixels)

    def mark(self, kind: str, xyxy: Floats) -> Mark:
        return _mark(kind, xyxy, self.corner, np.full(2, self.side))


def _mark(kind: str, xyxy: Floats, corner: Floats, extent: Floats) -> Mark:
    edges = (xyxy[:4] - np.tile(corner, 2)) * 100 / np.tile(extent, 2)
    return Mark(kind, *edges.round(1).tolist())


def _encoded(pixels: Image) -> bytes:
    return cv2.imencode(".jpg", pixels, _JPEG)[1].tobytes()
