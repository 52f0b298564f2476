"""Pascal VOC: an XML file an image."""

import math

from probe_assets.core import limits
from probe_assets.datasets.formats import values
from probe_assets.datasets.formats.documents import Documents, Element, line_of, read_xml, text_at
from probe_assets.datasets.listing import Corners, Labels, Listing


def read_voc(_: Documents, listing: Listing) -> None:
    """Every XML file is tried, so that one that is too damaged to be recognised is explained."""
    found = []
    for path in listing.index.with_suffix(".xml"):
        labels, stated = Labels(path), ""
        with labels.problems.collecting("bad_label"):
            root = read_xml(path, limits.LABEL_FILE_BYTES)
            if root.tag != "annotation":
                cause = "is not a VOC annotation"
                listing.problems.warn("unused_label", path, cause, "Move it away.")
                continue
            _read_objects(root, labels)
            stated = text_at(root, "filename")
        found.append((labels, stated))
    listing.add_each(found)
    listing.name_classes()


def _read_objects(root: Element, labels: Labels) -> None:
    labels.size_wh = values.parse_size(text_at(root, "size/width"), text_at(root, "size/height"))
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
            if boxes and values.parse_number(field.text):
                cause = f"has a rotation `{field.tag}` of unknown unit, which is not used"
                labels.warn("unused_field", cause, "Make `bndbox` the object's upright box.", line)
        if text_at(found, "confidence") or text_at(found, "score"):
            labels.warn_of_score(line)


def _box(found: Element) -> Corners | None:
    if found.find("bndbox") is not None:
        edges = [text_at(found, f"bndbox/{edge}") for edge in ("xmin", "ymin", "xmax", "ymax")]
        # CVAT writes the unturned box, and the angle among the object's attributes.
        degrees = values.parse_number(text_at(found, ".//attribute[name='rotation']/value"))
        return values.corners(edges, degrees or 0)
    # roLabelImg's turned box, with its angle in radians.
    turned = (text_at(found, f"robndbox/{tag}") for tag in ("cx", "cy", "w", "h", "angle"))
    match values.parse_numbers(turned):
        case [x, y, width, height, angle]:
            return values.around_rectangle(x, y, width, height, math.degrees(angle))
    points = (one.text for one in found.iterfind("polygon//*") if one.tag[0] in "xy")
    return values.around_points(points)
