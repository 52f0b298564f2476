"""Pascal VOC: an XML file an image."""

import math
from pathlib import Path

from probe_assets.core import limits
from probe_assets.datasets.file_index import FileIndex
from probe_assets.datasets.formats.named_boxes import LabelledImages
from probe_assets.datasets.formats.numbers import parse_number, parse_numbers, parse_size
from probe_assets.datasets.formats.shapes import around_points, around_rectangle, corners
from probe_assets.datasets.formats.xml_files import Element, line_of, read_xml, text_at
from probe_assets.datasets.listing import Corners, Labels, Listing, warn_of_score
from probe_assets.datasets.problems import Problems


def list_voc(files: list[Path], index: FileIndex, problems: Problems) -> Listing:
    images = LabelledImages(index, problems)
    for path in files:
        labels, stated = Labels(path), ""
        with labels.problems.collecting("bad_label"):
            root = read_xml(path, limits.LABEL_FILE_BYTES)
            if root.tag != "annotation":
                problems.warn("unused_label", path, "is not a VOC annotation", "Move it away.")
                continue
            _read_objects(root, labels)
            stated = text_at(root, "filename")
        # The file's own name comes first: `<filename>` is stale after any renaming.
        is_stated_only = not index.with_stem(path.stem) and index.with_stem(Path(stated).stem)
        images.attach(labels, *((stated, path.stem) if is_stated_only else (path.stem, stated)))
    return images.listing("voc", one_file_each=True)


def _read_objects(root: Element, labels: Labels) -> None:
    labels.size_wh = parse_size(text_at(root, "size/width"), text_at(root, "size/height"))
    objects = root.findall("object") + root.findall("objects/object")
    if not objects and (box := root.find(".//bndbox")) is not None:
        cause = "has a `bndbox` that is in no `object`"
        labels.fail(cause, "Put each box in an `object`.", line_of(box))
    for found in (found for found in objects if text_at(found, "deleted") != "1"):
        line, boxes = line_of(found), found.findall("bndbox")
        labels.add(text_at(found, "name"), _box(found), line)
        if text_at(found, "difficult") == "1":
            cause = "has an object marked `difficult`, which counts like any other"
            labels.warn("difficult_box", cause, "Remove it if it should not.", line)
        if len(boxes) > 1:
            cause = "has an object with more than one `bndbox`, and only the first is used"
            labels.warn("unused_shape", cause, "Give each its own object.", line)
        for field in found.iter("angle", "rotation", "theta"):
            if boxes and parse_number(field.text):
                cause = f"has a rotation `{field.tag}` of unknown unit, which is not used"
                labels.warn("unused_field", cause, "Make `bndbox` the object's upright box.", line)
        if text_at(found, "confidence") or text_at(found, "score"):
            warn_of_score(labels.file, labels.problems, line)


def _box(found: Element) -> Corners | None:
    if found.find("bndbox") is not None:
        edges = [text_at(found, f"bndbox/{edge}") for edge in ("xmin", "ymin", "xmax", "ymax")]
        # CVAT writes the unturned box, and the angle among the object's attributes.
        degrees = parse_number(text_at(found, ".//attribute[name='rotation']/value"))
        return corners(edges, degrees or 0)
    # roLabelImg's turned box, with its angle in radians.
    match parse_numbers(text_at(found, f"robndbox/{t}") for t in ("cx", "cy", "w", "h", "angle")):
        case [x, y, width, height, angle]:
            return around_rectangle(x, y, width, height, math.degrees(angle))
    return around_points(one.text for one in found.iterfind("polygon//*") if one.tag[0] in "xy")
