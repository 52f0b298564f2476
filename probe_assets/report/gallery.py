"""Failures as pictures: clean and perturbed side by side, drawn from the stored numbers."""

import json
import shlex
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from probe_assets.catalogue.single_replay_job import perturbed
from probe_assets.core.arrays import Floats, Image
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.faults.patch import candidate_from_json, sigma_of
from probe_assets.faults.protocol import Candidate
from probe_assets.faults.scenarios.geometry import moved_boxes
from probe_assets.faults.scenarios.transformations import KIND, Scenario

LEGEND = (
    "White is the label, orange what the model found, and the blue ring the patch at two sigmas. "
    "Captions list the detections there."
)
MOST_CARDS = 120
PANEL_SIDE = 176
_AMPLIFICATION = 3
_WHITE, _ORANGE, _BLUE = (255, 255, 255), (0, 159, 230), (233, 180, 86)
_TAGS = {
    "model": "model",
    "check": "check",
    "true_class": "class",
    "detected_class": "class",
    "verdict": "type",
    "status": "status",
}

Failure = Mapping[Hashable, Any]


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
    """Takes the first rows of each class, type and status in turn, so that no filter is empty.

    Detections with a confidence below `shown_at` are not drawn. `result` holds the failures.
    """
    failures = failures.reset_index(drop=True)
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


def make_card(failure: Failure, clean: Image, shown_at: float) -> Card:
    box = np.array([failure[edge] for edge in BOX_COLUMNS], dtype=np.float64)
    kind, perturbation = failure["kind"], failure["perturbation"]
    changed, matrix = perturbed(clean, failure["image_sha256"], kind, perturbation, Path.cwd())
    moved = moved_boxes(box[None], matrix)[0]
    patches: Candidate = ()
    if kind == KIND:
        scenario = Scenario.from_json(perturbation)
        strength = f"{scenario.name} {scenario.level}"
    else:
        patches = candidate_from_json(perturbation)
        strength = f"budget {failure['budget']:.2g}" if patches else "no patch"

    def panel(title: str, image: Image, label: Floats, stored: object) -> Panel:
        detections = json.loads(stored) if isinstance(stored, str) else None
        seen = [one for one in detections or () if one["confidence"] >= shown_at]
        caption = ", ".join(f"{one['class']} {one['confidence']:.2f}" for one in seen)
        boxes = [(np.array(one["xyxy"]), _ORANGE) for one in seen]
        if "true_class" in failure:
            boxes.insert(0, (label, _WHITE))
        jpeg = _crop(image, label, boxes, patches, ringed=image is not clean)
        return Panel(title, "" if detections is None else caption or "nothing", jpeg)

    is_changed = kind == KIND or bool(patches)
    panels = [panel("clean", clean, box, failure["clean_detections"] if is_changed else None)]
    if "old_detections" in failure:
        panels.append(panel("old model", changed, moved, failure["old_detections"]))
        panels.append(panel("new model", changed, moved, failure["new_detections"]))
    else:
        panels.append(
            panel("perturbed" if is_changed else "detected", changed, moved, failure["detections"])
        )
    if patches:
        difference = cv2.addWeighted(changed, _AMPLIFICATION, clean, -_AMPLIFICATION, 128)
        panels.append(
            panel(f"difference ×{_AMPLIFICATION}", difference.astype(np.uint8), box, None)
        )
    tags = {name: failure[column] for column, name in _TAGS.items() if column in failure}
    return Card(failure["id"], failure["image"], strength, tags, panels)


def _crop(
    image: Image,
    focus: Floats,
    boxes: list[tuple[Floats, tuple[int, int, int]]],
    patches: Candidate,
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
