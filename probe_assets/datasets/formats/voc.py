"""Pascal VOC: an XML file an image."""

import math
from pathlib import Path

from probe_assets.core import limits
from probe_assets.datasets.file_index import FileIndex
from probe_assets.datasets.formats.named_boxes import Annotation, Annotations
from probe_assets.datasets.formats.shapes import around_points, around_rectangle, corners
from probe_assets.datasets.formats.xml_files import Element, read_xml
from probe_assets.datasets.listing import Corners, Listing, warn_of_score
from probe_assets.datasets.numbers import parse_number, parse_numbers, parse_size
from probe_assets.datasets.problems import Problems


def list_voc(files: list[Path], index: FileIndex, problems: Problems) -> Listing:
    annotations = Annotations(index, problems)
    for path in files:
        annotation, root = Annotation(path), Element("annotation", 0)
        with annotation.problems.collecting("bad_label"):
            root = read_xml(path, limits.LABEL_FILE_BYTES)
        if root.tag != "annotation":
            problems.warn("unused_label", path, "is not a VOC annotation", "Move it away.")
            continue
        _read_objects(root, annotation)
        # The file's own name comes first: `<filename>` is stale after any renaming.
        names = [path.stem, root.text_at("filename")]
        is_stated_only = not index.with_stem(path.stem) and index.with_stem(Path(names[1]).stem)
        annotations.attach(annotation, *(names[::-1] if is_stated_only else names))
    return annotations.listing("voc", one_file_each=True)


def _read_objects(root: Element, annotation: Annotation) -> None:
    path, problems = annotation.file, annotation.problems
    annotation.size_wh = parse_size(root.text_at("size", "width"), root.text_at("size", "height"))
    wrapped = [found for wrapper in root.all("objects") for found in wrapper.all("object")]
    objects = root.all("object") + wrapped
    if not objects and (box := next((e for e in root.descendants() if e.tag == "bndbox"), None)):
        cause = "has a `bndbox` that is in no `object`"
        problems.fail("bad_label", path, cause, "Put each box in an `object`.", box.line)
    for found in objects:
        if found.text_at("deleted") == "1":
            continue
        annotation.add(found.text_at("name"), _box(found), found.line)
        if found.text_at("difficult") == "1":
            cause = "has an object marked `difficult`, which counts like any other"
            problems.warn("difficult_box", path, cause, "Remove it if it should not.", found.line)
        if len(found.all("bndbox")) > 1:
            cause = "has an object with more than one `bndbox`, and only the first is used"
            problems.warn("unused_shape", path, cause, "Give each its own object.", found.line)
        for field in found.descendants() if found.all("bndbox") else []:
            if field.tag in ("angle", "rotation", "theta") and parse_number(field.text):
                cause = f"has a rotation `{field.tag}` of unknown unit, which is not used"
                remedy = "Make `bndbox` the object's upright box."
                problems.warn("unused_field", path, cause, remedy, field.line)
        if found.text_at("confidence") or found.text_at("score"):
            warn_of_score(path, problems, found.line)


def _box(found: Element) -> Corners | None:
    if found.all("bndbox"):
        edges = [found.text_at("bndbox", edge) for edge in ("xmin", "ymin", "xmax", "ymax")]
        return corners(edges, _rotation(found))
    # roLabelImg's turned box, with its angle in radians.
    if turned := parse_numbers(
        found.text_at("robndbox", t) for t in ("cx", "cy", "w", "h", "angle")
    ):
        x, y, width, height, angle = turned
        return around_rectangle(x, y, width, height, math.degrees(angle))
    outline = (point for polygon in found.all("polygon") for point in polygon.descendants())
    return around_points(point.text for point in outline if point.tag.startswith(("x", "y")))


def _rotation(found: Element) -> float:
    """CVAT writes the unturned box, and the angle among the object's attributes."""
    for attribute in found.descendants():
        if attribute.tag == "attribute" and attribute.text_at("name") == "rotation":
            return parse_number(attribute.text_at("value")) or 0
    return 0
