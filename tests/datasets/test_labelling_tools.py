"""CVAT XML, Label Studio JSON and LabelMe JSON."""

import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from probe_assets import ProbeError
from tests.datasets.building import PICTURE, assert_boxes, build, codes, read, splits

SQUARE, TALL = [40, 15, 60, 35, 0], [45, 5, 55, 45, 0]
CVAT_BOX = '<box label="bolt" xtl="40" ytl="15" xbr="60" ybr="35" {}/>'
PERCENT = {"x": 40, "y": 30, "width": 20, "height": 40}
BOLT = {"rectanglelabels": ["bolt"]}


def cvat(shapes):
    image = f'<image name="a.png" width="100" height="50">{shapes}</image>'
    return {"annotations.xml": f"<annotations><version>1.1</version>{image}</annotations>"}


def labelme(*shapes):
    listed = [{"label": "bolt", "shape_type": kind, "points": points} for kind, points in shapes]
    content = {"imagePath": "..\\old.png", "imageWidth": 100, "imageHeight": 50}
    return {"images/a.json": content | {"shapes": [one | {"group_id": 1} for one in listed]}}


def regions(*values):
    size = {"id": "r1", "original_width": 100, "original_height": 50}
    return {"result": [size | {"value": value} for value in values]}


def studio(*annotations, image="s3://bucket/a.png"):
    return {"export.json": [{"data": {"photo": image}, "annotations": list(annotations)}]}


@pytest.mark.parametrize(
    ("files", "box", "expected_codes"),
    [
        (cvat(CVAT_BOX.format("") + '<tag label="day"/>'), SQUARE, []),
        (cvat('<box label="bolt" xtl="30" ytl="20" xbr="70" ybr="30" rotation="90"/>'), TALL, []),
        (cvat('<polygon label="bolt" points="40,25;50,15;60,25;50,35"/>'), SQUARE, []),
        (cvat('<ellipse label="bolt" cx="50" cy="25" rx="20" ry="5" rotation="90"/>'), TALL, []),
        (cvat('<mask label="bolt" left="40" top="15" width="20" height="20"/>'), SQUARE, []),
        (cvat(CVAT_BOX.format("") + '<points label="bolt"/>'), SQUARE, ["unused_shape"]),
        (labelme(("rectangle", [[60, 15], [40, 35]])), SQUARE, []),
        (labelme(("circle", [[50, 25], [56, 33]])), SQUARE, []),
        (
            labelme((None, [[40, 15], [45, 15], [45, 20]]), ("polygon", [[55, 35], [60, 30]])),
            SQUARE,
            [],
        ),
        (labelme(("mask", [[40, 15], [60, 35]]), ("point", [[1, 1]])), SQUARE, ["unused_shape"]),
        (studio(regions(PERCENT | BOLT)), SQUARE, []),
        (studio(regions(PERCENT, PERCENT | {"labels": ["bolt"]})), SQUARE, []),
        (
            studio(regions({"x": 55, "y": 10, "width": 40, "height": 20, "rotation": 90} | BOLT)),
            TALL,
            [],
        ),
        (studio(regions({"points": [[40, 30], [60, 50], [50, 70]]} | BOLT)), SQUARE, []),
        (studio(regions({"x": 50, "y": 50, "radiusX": 10, "radiusY": 20} | BOLT)), SQUARE, []),
        (studio(regions(PERCENT | BOLT), {"was_cancelled": True}), SQUARE, []),
        (studio(regions(PERCENT | BOLT) | {"ground_truth": True}, {}), SQUARE, ["repeated_image"]),
        (
            studio(regions(PERCENT | BOLT), image="/data/upload/3/0fa81c07-a.png"),
            SQUARE,
            ["near_name"],
        ),
        (
            {"min.json": [{"image": "a.png", "label": [PERCENT | BOLT | {"original_width": 100}]}]},
            SQUARE,
            [],
        ),
    ],
)
def test_every_shape_gives_its_upright_box(tmp_path, files, box, expected_codes):
    dataset = read(build(tmp_path, {"images/a.png": PICTURE} | files))
    assert (dataset.names, codes(dataset)) == ({0: "bolt"}, expected_codes)
    assert_boxes(dataset.samples[0], box)


def test_cvat_subsets_tracks_and_unused_classes(tmp_path):
    xml = f"""<annotations><meta><project><labels>
        <label><name>nut</name></label><label><name>day</name><type>tag</type></label>
        </labels></project></meta><image name="a.png" subset="Validation"/>
        <track label="bolt" subset="Train">{CVAT_BOX.format('frame="3" outside="0"')}
        {CVAT_BOX.format('frame="4" outside="1"')}</track></annotations>"""
    images = ("images/Validation/a.png", "images/Train/frame_000003.PNG")
    build(tmp_path, dict.fromkeys(images, PICTURE) | {"annotations.xml": xml})
    dataset = read(tmp_path / "annotations.xml")
    assert splits(dataset) == [("frame_000003.PNG", "train"), ("a.png", "val")]
    assert (dataset.boxes_per_class(), codes(dataset)) == ({"bolt": 1, "nut": 0}, [])


def test_a_task_that_nobody_labelled_is_no_background_image(tmp_path):
    tasks = studio(regions(PERCENT | BOLT))["export.json"]
    tasks.append({"data": {"image": "b.png"}, "predictions": [regions(PERCENT | BOLT)]})
    dataset = read(build(tmp_path, {"a.png": PICTURE, "b.png": PICTURE, "x.json": tasks}))
    assert splits(dataset) == [("a.png", None)]
    assert "unlabelled_task" in codes(dataset)


def slots(value):
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    return [slot for key in keys for slot in [(value, key), *slots(value[key])]]


@given(
    st.sampled_from([labelme(("polygon", [[40, 15], [60, 35]])), studio(regions(PERCENT | BOLT))]),
    st.integers(0, 99),
    st.sampled_from([None, True, -1, 1e308, "", "x", [], [[]], [1], {}, [{}], {"a": None}]),
)
def test_any_value_gives_sound_boxes_or_a_message(tmp_path_factory, files, position, value):
    ((name, content),) = copy.deepcopy(files).items()
    holder, key = slots(content)[position % len(slots(content))]
    holder[key] = value
    folder = build(tmp_path_factory.mktemp("tool"), {"images/a.png": PICTURE})
    try:
        dataset = read(build(folder, {name: json.dumps(content)}))
    except ProbeError as error:
        assert ".json" in str(error)
    else:
        assert all((s.truth[:, 2:4] > s.truth[:, :2]).all() for s in dataset.samples)
