"""The one place where raw boxes of any format are mended, set aside or refused."""

import numpy as np

from probe_assets.core.arrays import Floats, Integers, Truth
from probe_assets.core.boxes import clip_to_frame
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.image_facts import ImageFacts
from probe_assets.datasets.listing import RawLabels
from probe_assets.datasets.problems import Problems

SKIPPED_BOX_CODES = ("empty_box", "duplicate_box", "crowd", "unused_shape")
_ROUNDING_PIXELS = 0.01


def checked_boxes(
    labels: RawLabels, image: ImageFacts, image_name: str, problems: Problems
) -> tuple[Truth, Integers]:
    """Boxes in the upright image's pixels, and their positions in the label file."""
    raw = np.array([box.xyxy for box in labels.boxes], dtype=np.float64).reshape(-1, 4)
    is_backwards = (raw[:, 2] < raw[:, 0]) | (raw[:, 3] < raw[:, 1])
    pixels = _in_upright_pixels(raw, labels, image, image_name)
    clipped = clip_to_frame(pixels, image.height, image.width)
    kept: dict[tuple[float, ...], int] = {}
    for box, backwards, whole, inside in zip(
        labels.boxes, is_backwards, pixels, clipped, strict=True
    ):
        which, row = f"box {box.position} of {image_name}", (*inside.tolist(), box.class_id)
        if backwards:
            cause = f"{which} has a negative width or height"
            problems.fail("bad_label", labels.file, cause, "Check its numbers' order.", box.line)
        elif (whole[2:] == whole[:2]).any():
            cause = f"{which} has no area, so it is not used"
            problems.warn("empty_box", labels.file, cause, "Redraw or remove it.", box.line)
        elif (inside[2:] == inside[:2]).any():
            cause = f"{which} lies wholly outside the image"
            problems.fail("bad_label", labels.file, cause, "Redraw or remove it.", box.line)
        elif row in kept:
            cause = f"{which} repeats box {kept[row]}, and is counted once"
            problems.warn("duplicate_box", labels.file, cause, "Remove the repeat.", box.line)
        else:
            kept[row] = box.position
            if np.abs(whole - inside).max() > _ROUNDING_PIXELS:
                cause = f"{which} reaches outside the image, and was clipped"
                problems.warn("clipped_box", labels.file, cause, "Check the box.", box.line)
    truth = np.array(list(kept), dtype=np.float64).reshape(-1, 5)
    return truth, np.array(list(kept.values()), dtype=np.int64)


def checked_crowds(labels: RawLabels, image: ImageFacts, image_name: str) -> Truth:
    crowds = np.array(labels.crowds, dtype=np.float64).reshape(-1, 5)
    if len(crowds):
        pixels = _in_upright_pixels(crowds[:, :4], labels, image, image_name)
        crowds[:, :4] = clip_to_frame(pixels, image.height, image.width)
    return np.asarray(crowds[(crowds[:, 2:4] > crowds[:, :2]).all(axis=1)])


def _in_upright_pixels(raw: Floats, labels: RawLabels, image: ImageFacts, name: str) -> Floats:
    size_wh = (image.width, image.height)
    if labels.normalised:
        return raw * (size_wh * 2)
    if len(raw) and 0 < raw.max() <= 1:
        cause = f"the boxes of {name} look like shares of the image, 0 to 1"
        raise ProbeError(labels.file, cause, "Write them in pixels, as this format requires.")
    stated = labels.stated_size_wh
    if stated is None or stated == size_wh:
        return raw
    if stated == size_wh[::-1] and image.orientation in (5, 6, 7, 8):
        return _turned_upright(raw, image)
    raise ProbeError(
        labels.file,
        f"gives {name} as {stated[0]:g}x{stated[1]:g}, but it is {image.width}x{image.height}",
        "If it was resized after labelling, scale the boxes too; otherwise correct the size.",
    )


def _turned_upright(raw: Floats, image: ImageFacts) -> Floats:
    """For boxes drawn by a tool that ignored the EXIF orientation."""
    turned = raw[:, [1, 0, 3, 2]]
    if image.orientation in (6, 7):
        turned[:, [0, 2]] = image.width - turned[:, [2, 0]]
    if image.orientation in (7, 8):
        turned[:, [1, 3]] = image.height - turned[:, [3, 1]]
    return turned
