"""A field that changes what a box means is used or named."""

import pytest
from pycocotools.mask import frPyObjects

from tests.datasets.building import (
    PICTURE,
    assert_boxes,
    build,
    coco_of,
    codes,
    findings,
    read,
    voc_of,
)

SQUARE, TALL = [40, 15, 60, 35], [45, 5, 55, 45]
MASK = {"size": [50, 100], "counts": [40 * 50 + 15, *[20, 30] * 19, 20, 15 + 40 * 50]}
COMPRESSED_MASK = MASK | {"counts": frPyObjects(MASK, 50, 100)["counts"].decode()}
WIDE = "<bndbox><xmin>30</xmin><ymin>20</ymin><xmax>70</xmax><ymax>30</ymax></bndbox>"


@pytest.mark.parametrize(
    ("fields", "box", "expected_codes"),
    [
        ({"bbox": [], "segmentation": [[40, 15, 50, 15, 45, 20], [60, 35, 55, 30]]}, SQUARE, []),
        ({"bbox": [0, 0, 0, 0], "segmentation": [40, 15, 60, 15, 50, 35]}, SQUARE, []),
        ({"bbox": None, "segmentation": MASK}, SQUARE, []),
        ({"bbox": None, "segmentation": COMPRESSED_MASK}, SQUARE, []),
        ({"iscrowd": 1, "segmentation": MASK, "attributes": {"occluded": False}}, SQUARE, []),
        ({"bbox": [30, 20, 40, 10], "attributes": {"rotation": 270.0}}, TALL, []),
        ({"bbox": SQUARE, "bbox_mode": 0, "area": 400}, SQUARE, []),
        ({"score": 0.4}, SQUARE, ["predicted_label"]),
        ({"angle": 0.4}, SQUARE, ["unused_field"]),
        ({"bbox_format": "xyxy"}, SQUARE, ["unused_field"]),
        ({"IsGroupOf": 1}, SQUARE, ["unused_field"]),
    ],
)
def test_coco_fields(tmp_path, fields, box, expected_codes):
    dataset = read(build(tmp_path, {"a.png": PICTURE, "x.json": coco_of("a.png", **fields)}))
    assert_boxes(dataset.samples[0], [*box, 1])
    assert codes(dataset) == expected_codes


@pytest.mark.parametrize(
    "fields",
    [{"ignore": 1}, {"attributes": {"ignore": True}}, {"iscrowd": 1, "segmentation": MASK}],
)
def test_a_crowd_is_a_region_and_no_object(tmp_path, fields):
    build(tmp_path, {"a.png": PICTURE, "x.json": coco_of("a.png", **fields)})
    (sample,) = read(tmp_path).samples
    assert (sample.truth.tolist(), sample.crowds.tolist()) == ([], [[*SQUARE, 1]])
    assert "no labelled box: x.json: annotation 0 of a.png is a crowd" in findings(tmp_path)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"bbox": SQUARE, "area": 400}, "two corners"), ({"bbox": [*SQUARE, 30]}, "a rotation")],
)
def test_another_layout_of_box_is_refused(tmp_path, fields, cause):
    dataset = read(build(tmp_path, {"a.png": PICTURE, "x.json": coco_of("a.png", **fields)}))
    assert dataset.problems[0].severity == "error"
    assert cause in dataset.problems[0].cause


@pytest.mark.parametrize(
    ("inside", "box", "expected_codes"),
    [
        (
            f"{WIDE}<attributes><attribute><name>rotation</name><value>90</value></attribute>"
            "</attributes>",
            TALL,
            [],
        ),
        (
            "<robndbox><cx>50</cx><cy>25</cy><w>40</w><h>10</h><angle>1.57079633</angle></robndbox>",
            TALL,
            [],
        ),
        ("<polygon><pt><x>40</x><y>35</y></pt><pt><x>60</x><y>15</y></pt></polygon>", SQUARE, []),
        (f"{WIDE}<difficult>1</difficult>", [30, 20, 70, 30], ["difficult_box"]),
        (f"{WIDE}<angle>30</angle>", [30, 20, 70, 30], ["unused_field"]),
        (WIDE * 2, [30, 20, 70, 30], ["unused_shape"]),
    ],
)
def test_voc_fields(tmp_path, inside, box, expected_codes):
    dataset = read(build(tmp_path, {"a.png": PICTURE, "a.xml": voc_of(inside)}))
    assert_boxes(dataset.samples[0], [*box, 0])
    assert codes(dataset) == expected_codes
