"""Failures as pictures: clean and perturbed side by side, drawn from the stored numbers."""

import json
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from probe_assets.catalogue.failure import StoredRow, class_of, describe_faults, faults_of
from probe_assets.core.arrays import Floats, Image
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.faults.patch import Patch, patches_in, sigma_of
from probe_assets.faults.protocol import render
from probe_assets.faults.scenarios.geometry import moved_boxes
from probe_assets.faults.stored import fault_name

LEGEND = (
    "White is the label, orange what the model found, and a blue ring a patch at two sigmas. "
    "Captions list the detections there."
)
MOST_CARDS = 120
PANEL_SIDE = 176
_AMPLIFICATION = 3
_WHITE, _ORANGE, _BLUE = (255, 255, 255), (0, 159, 230), (233, 180, 86)
_TAGS = {
    "model": "model",
    "check": "check",
    "kind": "fault",
    "true_class": "class",
    "detected_class": "class",
    "verdict": "type",
    "status": "status",
}


@dataclass(frozen=True)
class Panel:
    title: str
    caption: str
    jpeg: bytes


@dataclass(frozen=True)
class Card:
    id: str
    image: str
    strength: str
    tags: dict[str, str]
    panels: list[Panel]
    command: str = ""


@dataclass(frozen=True)
class Gallery:
    cards: list[Card]
    total: int

    @property
    def filters(self) -> dict[str, list[str]]:
        names = self.cards[0].tags if self.cards else {}
        return {name: sorted({card.tags[name] for card in self.cards}) for name in names}


def replay_command(failure_id: str, result: Path) -> str:
    return shlex.join(["probe", "replay", failure_id, "--failures", str(result)])


def make_gallery(
    failures: pd.DataFrame, dataset: Dataset, shown_at: float, result: Path, most: int = MOST_CARDS
) -> Gallery:
    """Takes the first rows of each fault, class, type and status in turn, so no filter is empty.

    Detections with a confidence below `shown_at` are not drawn. `result` holds the failures.
    """
    failures = failures.reset_index(drop=True)
    if "borderline" in failures:
        # Any fault tips such an object over, so its mildest one shows nothing of that fault.
        is_trivial = failures["borderline"] & failures["severity"].notna()
        failures = pd.concat([failures[~is_trivial], failures[is_trivial]], ignore_index=True)
    turns = failures.groupby([column for column in _TAGS if column in failures]).cumcount()
    chosen = failures.loc[turns.sort_values(kind="stable").index[:most].sort_values()]
    samples = {sample.sha256: sample for sample in dataset.samples}
    cards = {}
    for sha256, rows in chosen.groupby("image_sha256"):
        image = samples[str(sha256)].read_image()
        for position, failure in rows.to_dict("index").items():
            command = replay_command(failure["id"], result)
            cards[position] = replace(make_card(failure, image, shown_at), command=command)
    return Gallery([cards[position] for position in chosen.index], len(failures))


def make_card(failure: StoredRow, clean: Image, shown_at: float) -> Card:
    box = np.array([failure[edge] for edge in BOX_COLUMNS], dtype=np.float64)
    faults = faults_of(failure)
    changed, matrix = render(clean, faults)
    moved, patches = moved_boxes(box[None], matrix)[0], patches_in(faults)
    strength = describe_faults(faults, class_of(failure))
    if patches:
        strength = f"budget {failure['budget']:.2g}"

    def panel(title: str, image: Image, label: Floats, stored: object) -> Panel:
        detections = json.loads(stored) if isinstance(stored, str) else None
        seen = [one for one in detections or () if one["confidence"] >= shown_at]
        caption = ", ".join(f"{one['class']} {one['confidence']:.2f}" for one in seen)
        boxes = [(np.array(one["xyxy"]), _ORANGE) for one in seen]
        if "true_class" in failure:
            boxes.insert(0, (label, _WHITE))
        jpeg = _crop(image, label, boxes, patches, ringed=image is not clean)
        return Panel(title, "" if detections is None else caption or "nothing", jpeg)

    is_changed = bool(faults)
    panels = [panel("clean", clean, box, failure["clean_detections"] if is_changed else None)]
    if "old_detections" in failure:
        panels.append(panel("old model", changed, moved, failure["old_detections"]))
        panels.append(panel("new model", changed, moved, failure["new_detections"]))
    else:
        panels.append(
            panel("perturbed" if is_changed else "detected", changed, moved, failure["detections"])
        )
    if faults and all(fault.is_local for fault in faults):
        difference = cv2.addWeighted(changed, _AMPLIFICATION, clean, -_AMPLIFICATION, 128)
        panels.append(panel(f"difference ×{_AMPLIFICATION}", np.asarray(difference), box, None))
    tags = {name: failure[column] for column, name in _TAGS.items() if column in failure}
    tags["fault"] = fault_name(failure["kind"]) if faults else "clean"
    return Card(failure["id"], failure["image"], strength, tags, panels)


def _crop(
    image: Image,
    focus: Floats,
    boxes: list[tuple[Floats, tuple[int, int, int]]],
    patches: list[Patch],
    *,
    ringed: bool,
) -> bytes:
    points = np.array([focus[:2], focus[2:], *[(patch.cx, patch.cy) for patch in patches]])
    near, far = points.min(axis=0), points.max(axis=0)
    side = max(1.7 * (far - near).max(), 32)
    corner, zoom = (near + far - side) / 2, PANEL_SIDE / side
    shift = (0.5 - corner) * zoom - 0.5
    matrix = np.array([[zoom, 0, shift[0]], [0, zoom, shift[1]]])
    view = cv2.warpAffine(image, matrix, (PANEL_SIDE, PANEL_SIDE), borderValue=(40, 40, 40))

    def at(point: Floats | tuple[float, float]) -> list[int]:
        return [round(float(value)) for value in (np.array(point) - corner) * zoom]

    for xyxy, colour in boxes:
        cv2.rectangle(view, at(xyxy[:2]), at(xyxy[2:]), colour, 1 if colour == _WHITE else 2)
    for patch in patches if ringed else ():
        radius = round(2 * sigma_of(patch) * zoom)
        cv2.circle(view, at((patch.cx + 0.5, patch.cy + 0.5)), radius, _BLUE, 1, cv2.LINE_AA)
    return cv2.imencode(".jpg", view, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
