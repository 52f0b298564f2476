"""The one place where raw boxes of any format are mended, set aside or refused."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from probe_assets.core.arrays import ANY_CLASS, CLASS, Floats, Integers, Truth
from probe_assets.core.boxes import clip_to_frame
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import name_key
from probe_assets.datasets.checks.images import ImageFacts
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.listing import EXPORT_AGAIN, Corners, Labels, refuse_too_many
from probe_assets.datasets.problems import Problems

SKIPPED_BOX_CODES = ("empty_box", "duplicate_box", "crowd", "unused_shape")
RARE_CLASS_RATIO = 50
_ROUNDING_PIXELS = 0.01
_FEWEST_SHAPES = 30
_LARGEST_SHAPE_RATIO = 1.25


def checked_boxes(
    labels: Labels, image: ImageFacts, name: str, class_ids: dict[str, int], problems: Problems
) -> tuple[Truth, Integers]:
    """Boxes in the upright image's pixels, and their positions in the label file."""
    refuse_too_many(len(labels.boxes), labels.file)
    for box in (box for box in labels.boxes if not box.name or not box.xyxy):
        cause = "an object needs a class name, and a box of four numbers or an outline"
        problems.fail("bad_label", labels.file, cause, EXPORT_AGAIN, box.line)
    boxes = [(box, box.xyxy) for box in labels.boxes if box.name and box.xyxy]
    pixels = _in_upright_pixels([xyxy for _, xyxy in boxes], labels, image, name)
    clipped = clip_to_frame(pixels, image.height, image.width)
    kept: dict[tuple[float, ...], int] = {}
    for (box, (x1, y1, x2, y2)), whole, inside in zip(boxes, pixels, clipped, strict=True):
        which, row = f"box {box.position} of {name}", (*inside, class_ids[name_key(box.name)])
        if x2 < x1 or y2 < y1:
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


def checked_crowds(
    labels: Labels, image: ImageFacts, name: str, class_ids: dict[str, int]
) -> Truth:
    pixels = _in_upright_pixels([xyxy for _, xyxy in labels.crowds], labels, image, name)
    classes = [class_ids.get(name_key(of), ANY_CLASS) for of, _ in labels.crowds]
    crowds = np.column_stack([clip_to_frame(pixels, image.height, image.width), classes])
    return np.asarray(crowds[(crowds[:, 2:4] > crowds[:, :2]).all(axis=1)])


def check_classes(
    names: dict[int, str], samples: Sequence[Sample], root: Path, problems: Problems
) -> None:
    counts = Counter(names[int(row)] for sample in samples for row in sample.truth[:, CLASS])
    commonest, most = max(counts.items(), key=lambda item: item[1], default=("", 0))
    for name in names.values():
        if "\ufffd" in name:
            cause = f"the class name {name!r} lost letters when it was saved in a wrong encoding"
            problems.warn("encoding", root, cause, "Type it again, and save it as UTF-8.")
        if 0 < counts[name] * RARE_CLASS_RATIO < most:
            cause = f"class {name!r} has {counts[name]} boxes, against {most} of {commonest!r}"
            problems.warn("rare_class", root, cause, "Expect wide intervals for it.")


def unlike_box_shapes(dataset: Dataset) -> Problems:
    """Boxing a rotated box again makes it squarer, and a model then learns loose boxes."""
    problems = Problems()
    sides = _boxes_in(dataset, "train"), _boxes_in(dataset, "val", "test")
    for class_id, name in dataset.names.items():
        of_class = [boxes[boxes[:, CLASS] == class_id] for boxes in sides]
        if min(map(len, of_class)) < _FEWEST_SHAPES:
            continue
        trained, held_out = map(_squareness, of_class)
        if max(trained / held_out, held_out / trained) > _LARGEST_SHAPE_RATIO:
            cause = (
                f"the short side of a {name!r} box is typically {trained:.0%} of the long one in "
                f"training, but {held_out:.0%} when held out, so good boxes may seem mislocalized"
            )
            remedy = "If the export rotated or sheared its training images, export without that."
            problems.warn("box_shapes", dataset.root, cause, remedy)
    return problems


def _boxes_in(dataset: Dataset, *splits: str) -> Floats:
    truths = [sample.truth for sample in dataset.samples if sample.split in splits]
    return np.vstack([np.empty((0, 5)), *truths])


def _squareness(boxes: Floats) -> float:
    sizes = boxes[:, 2:4] - boxes[:, :2]
    return float(np.median(sizes.min(axis=1) / sizes.max(axis=1)))


def _in_upright_pixels(
    boxes: list[Corners], labels: Labels, image: ImageFacts, name: str
) -> Floats:
    raw, size_wh = np.array(boxes, dtype=np.float64).reshape(-1, 4), (image.width, image.height)
    if labels.normalised:
        return raw * (size_wh * 2)
    if len(raw) and 0 < raw.max() <= 1:
        cause = f"the boxes of {name} look like shares of the image, 0 to 1"
        raise ProbeError(labels.file, cause, "Write them in pixels, as this format requires.")
    stated = labels.size_wh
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
