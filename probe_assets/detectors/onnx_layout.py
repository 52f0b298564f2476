"""Which output of an ONNX model holds the boxes, and in which layout.

Metadata and shapes rule layouts out, and then values do. What is left is a guess, and is said.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from probe_assets.core.errors import ProbeError
from probe_assets.detectors.outputs import Layout, implausible, proposals

WRAP_IT = "Export it with Ultralytics, or wrap it in a Python callable and give module:factory."
_PYRAMIDS = ((8, 16, 32), (8, 16, 32, 64), (8, 16, 32, 64, 128), (4, 8, 16, 32), (16, 32))
_USUAL_MASKS = 32


@dataclass(frozen=True)
class Reading:
    output: int
    layout: Layout
    notes: tuple[str, ...]


def is_detr(metadata: Mapping[str, Any]) -> bool:
    described = f"{metadata.get('head')}{metadata.get('description')}".partition("trained on")[0]
    return "RTDETR" in described.upper().replace("-", "")


def has_nms(metadata: Mapping[str, Any]) -> bool:
    return isinstance(arguments := metadata.get("args"), dict) and bool(arguments.get("nms"))


def choose_reading(
    outputs: Sequence[np.ndarray],
    metadata: Mapping[str, Any],
    classes: int,
    input_hw: tuple[int, int],
    origin: str,
) -> Reading:
    """`outputs` are the model's answer to one image."""
    extras = _extra_fields(outputs, metadata)
    sound: dict[int, list[Layout]] = {}
    objections = []
    for index, output in enumerate(outputs):
        for layout in _that_fit(output.shape, metadata, classes, extras, input_hw):
            rows = proposals(output[0], layout, classes, input_hw)
            if objection := implausible(rows, classes, input_hw):
                objections.append(misread(origin, layout, objection))
            else:
                sound.setdefault(index, []).append(layout)
    if not sound:
        shapes = " and ".join(str(output.shape) for output in outputs[:4])
        cause = f"gives {shapes}, which is no known layout for {classes} class names"
        raise objections[0] if objections else ProbeError(origin, cause, WRAP_IT)

    first, *others = sound
    twins = [index for index in others if outputs[index].shape == outputs[first].shape]
    chosen, notes = max([first, *twins]), []
    if twins:
        notes.append(
            f"It has {len(twins) + 1} outputs of one shape. The last is used, as a guess: in "
            "YOLOv9, that is the main head. Export only the head that you ship."
        )
    layout, *rivals = _by_sixth_column(sound[chosen], outputs[chosen][0], classes)
    if rivals:
        notes.append(f"Its metadata leaves its layout open. As a guess, it is {layout.value}.")
    return Reading(chosen, layout, tuple(notes))


def misread(origin: str, layout: Layout, objection: str) -> ProbeError:
    return ProbeError(origin, f"its output was read as {layout.value}, but {objection}", WRAP_IT)


def _by_sixth_column(layouts: list[Layout], rows: np.ndarray, classes: int) -> list[Layout]:
    """It holds class ids or scores, and even the faintest scores are not whole numbers."""
    if len(layouts) == 1 or not rows[:, 4].any():
        return layouts
    are_ids = bool(np.isin(rows[:, 5], np.arange(classes)).all())
    return [layout for layout in layouts if layout.has_class_ids == are_ids] or layouts


def _extra_fields(outputs: Sequence[np.ndarray], metadata: Mapping[str, Any]) -> set[int]:
    """How many keypoint values or mask coefficients may follow a box's scores."""
    if isinstance(keypoints := metadata.get("kpt_shape"), list | tuple):
        return {math.prod(keypoints)}
    prototypes = {output.shape[1] for output in outputs if output.ndim == 4}
    if metadata.get("task") == "segment":
        return prototypes or {_USUAL_MASKS}
    return {0, *prototypes}


def _that_fit(
    shape: tuple[int, ...],
    metadata: Mapping[str, Any],
    classes: int,
    extras: set[int],
    input_hw: tuple[int, int],
) -> list[Layout]:
    """The layouts that could have this shape, the likeliest first."""
    if len(shape) != 3:
        return []
    _, rows, columns = shape
    fields = {
        Layout.ANCHORS: rows - 4 - classes,
        Layout.OBJECTNESS: columns - 5 - classes,
        Layout.FINISHED: columns - 6,
        Layout.ANCHOR_ROWS: columns - 4 - classes,
        Layout.QUERIES: columns - 6,
        Layout.QUERY_SCORES: columns - 4 - classes,
    }
    fitting = [one for one in fields if fields[one] in extras and one.is_detr == is_detr(metadata)]
    if is_detr(metadata):
        return fitting
    if has_nms(metadata) or metadata.get("end2end") is True:
        return [one for one in fitting if one is Layout.FINISHED]

    # A raw output has one anchor for each cell of its grids; YOLOv5's has three.
    height, width = input_hw
    cells = {sum(-(-height // s) * -(-width // s) for s in strides) for strides in _PYRAMIDS}
    on_grids = {
        Layout.ANCHORS: columns in cells,
        Layout.OBJECTNESS: rows in cells or rows / 3 in cells,
        Layout.ANCHOR_ROWS: rows in cells,
    }
    if not any(on_grids.get(one) for one in fitting):
        # Off the grids, six columns are finished rows before they are anything else.
        return [Layout.FINISHED] if Layout.FINISHED in fitting else fitting
    return [one for one in fitting if on_grids.get(one, rows in cells)]
