"""Label Studio's JSON and JSON-MIN: a list of tasks, with shapes in percent of the image."""

import math
from typing import Any

from probe_assets.datasets.file_names import is_image, portable_path, split_named_in
from probe_assets.datasets.formats import values
from probe_assets.datasets.formats.documents import Documents
from probe_assets.datasets.formats.values import Record, as_list, as_record, as_records, flattened
from probe_assets.datasets.listing import Corners, Labels, Listing


def is_label_studio(content: Any) -> bool:
    return any(
        (as_record(task.get("data")) and {"annotations", "completions", "predictions"} & set(task))
        or _flat_regions(task)
        for task in as_records(content)
    )


def read_label_studio(files: Documents, listing: Listing) -> None:
    undone, done = {}, set()
    for path, tasks in files.items():
        for task in as_records(tasks):
            labels = Labels(path, normalised=True)
            image = _image_of(as_record(task.get("data")) or task)
            if (regions := _regions(task, image, labels)) is None:
                undone[image] = path
                continue
            for region in regions:
                _add(region, labels)
            listing.add(labels, image, split_named_in(path.stem))
            done.add(image)
    # The tasks that were imported may lie beside the export.
    for image in sorted(undone.keys() - done):
        cause = f"nobody has labelled {image!r} yet, so it is not used"
        listing.problems.warn("unlabelled_task", undone[image], cause, "Submit its task.")
    listing.name_classes()


def _image_of(data: Record) -> str:
    """The labelling interface chooses the key; it is `image` in Label Studio's templates."""
    texts = (value for value in data.values() if isinstance(value, str))
    pictures = (text for text in texts if is_image(portable_path(text.partition("?X")[0])))
    return str(data.get("image") or next(pictures, ""))


def _regions(task: Record, image: str, labels: Labels) -> list[Record] | None:
    """None if the task was skipped or never done. Predictions are no labels."""
    if "data" not in task:
        return _flat_regions(task) or ([] if task.get("annotation_id") else None)
    done = as_records(task.get("annotations") or task.get("completions"))
    if not (done := [one for one in done if not one.get("was_cancelled")]):
        return None
    done.sort(key=lambda one: (bool(one.get("ground_truth")), str(one.get("updated_at"))))
    if len(done) > 1:
        cause = f"{image!r} has {len(done)} annotations; the ground truth or the latest is used"
        labels.warn("repeated_image", cause, "Keep one of them.")
    # A shape and its class may be two results that share an id.
    regions: dict[str, Record] = {}
    for position, result in enumerate(as_records(done[-1].get("result"))):
        region = regions.setdefault(str(result.get("id") or position), {})
        region.update(result | as_record(result.get("value")) | region)
    return list(regions.values())


def _flat_regions(task: Record) -> list[Record]:
    return [one for value in task.values() for one in as_records(value) if "original_width" in one]


def _add(region: Record, labels: Labels) -> None:
    size_wh = values.parse_size(region.get("original_width"), region.get("original_height"))
    if not size_wh and not {"x", "points", "rle"} & set(region):
        return  # A choice, a note or a relation.
    is_point = "x" in region and not {"height", "radiusX"} & set(region)
    if is_point or {"rle", "keypointlabels"} & set(region):
        labels.leave_out("brush" if "rle" in region else "keypoint")
        return
    if values.parse_number(region.get("image_rotation")):
        cause = "has an image that was rotated in the editor; its boxes are taken as unrotated"
        labels.warn("rotated_image", cause, "Check its boxes.")
    classes = [value for key, value in region.items() if key.endswith("labels")]
    for name in flattened(classes) or as_list(region.get("choices")) or [None]:
        labels.add(name, _box(region, *(size_wh or (1, 1))))


def _box(region: Record, wide: float, high: float) -> Corners | None:
    """As shares of the image. Shapes turn in pixels: a rectangle about its top left corner."""

    def pixels(*keys: str) -> list[float]:
        percents = values.parse_numbers(region.get(key) for key in keys)
        return [value * side / 100 for value, side in zip(percents, (wide, high) * 2, strict=False)]

    degrees = values.parse_number(region.get("rotation")) or 0
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    if rectangle := pixels("x", "y", "width", "height"):
        x, y, width, height = rectangle
        centre = x + (width * cos - height * sin) / 2, y + (width * sin + height * cos) / 2
        x1, y1, x2, y2 = values.around_rectangle(*centre, width, height, degrees)
    elif ellipse := pixels("x", "y", "radiusX", "radiusY"):
        x, y, radius_x, radius_y = ellipse
        x1, y1, x2, y2 = values.around_ellipse(x, y, radius_x, radius_y, degrees)
    else:
        percents = values.parse_numbers(flattened(region.get("points")))
        return values.around_points(value / 100 for value in percents)
    return x1 / wide, y1 / high, x2 / wide, y2 / high
