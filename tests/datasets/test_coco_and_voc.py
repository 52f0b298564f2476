import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from probe_assets import ProbeError
from tests.datasets.building import PICTURE, assert_boxes, build, codes, picture, read

VOC = """<annotation><filename>old name.jpg</filename>
<size><width>100</width><height>50</height></size>
<object><name>bolt</name><part><name>head</name></part>
<bndbox><xmin>40</xmin><ymin>15</ymin><xmax>60.0</xmax><ymax>35</ymax></bndbox></object>
</annotation>"""


def coco(file_name="a.png", size=(100, 50), class_id=5, **annotation):
    box = {"id": 1, "image_id": 7, "category_id": class_id, "bbox": [40, 15, 20, 20]} | annotation
    image = {"id": 7, "file_name": file_name, "width": size[0], "height": size[1]}
    categories = [{"id": class_id, "name": "bolt"}]
    return json.dumps({"images": [image], "annotations": [box], "categories": categories})


@pytest.mark.parametrize(
    ("image", "file", "content", "split"),
    [
        ("a.png", "labels.json", coco(), None),
        ("valid/a.png", "valid/_annotations.coco.json", coco(image_id="7"), "val"),
        ("train2017/a.png", "annotations/instances_train2017.json", coco(), "train"),
        ("images/a.png", "result.json", coco("C:\\old\\images\\a.png").encode("utf-16"), None),
    ],
)
@pytest.mark.parametrize("name_the_file", [True, False])
def test_coco_layouts(tmp_path, image, file, content, split, name_the_file):
    build(tmp_path, {image: PICTURE, file: content})
    dataset = read(tmp_path / file if name_the_file else tmp_path)
    assert (dataset.format, dataset.names, codes(dataset)) == ("coco", {5: "bolt"}, [])
    assert_boxes(dataset.samples[0], [40, 15, 60, 35, 5])
    assert name_the_file or dataset.samples[0].split == split


def test_coco_splits_that_number_classes_apart_are_joined_by_name(tmp_path):
    files = {"test/a.png": PICTURE, "test/x.json": coco(), "train/a.png": PICTURE}
    dataset = read(build(tmp_path, files | {"train/x.json": coco(class_id=1)}))
    assert dataset.boxes_per_class() == {"bolt": 2}
    assert [sample.name for sample in dataset.samples] == ["test/a.png", "train/a.png"]


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("x.json", coco(iscrowd=1), "is a crowd"),
        ("x.json", coco(bbox=[1, 2, 3]), "four numbers"),
        ("x.json", coco(bbox=[0.1, 0.1, 0.5, 0.5]), "shares of the image"),
        ("x.json", coco(bbox=[400, 15, 20, 20]), "wholly outside"),
        ("x.json", coco(category_id=9), "`categories` does not list"),
        ("x.json", coco(image_id=8), "`images` does not list"),
        ("x.json", coco(size=(200, 100)), "as 200x100, but it is 100x50"),
        ("a.xml", VOC.replace("<xmin>40", "<xmin>left"), "four numbers"),
    ],
)
def test_a_faulty_annotation_is_reported(tmp_path, file, content, cause):
    dataset = read(build(tmp_path, {"a.png": PICTURE, file: content}))
    assert cause in dataset.problems[0].cause
    assert not any(len(sample.truth) for sample in dataset.samples)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("coco.json", coco()[:-9], "coco.json:1: is not valid JSON"),
        ("coco.json", "[" * 100_000, "nesting"),
        ("coco.json", coco("gone.png"), "'gone.png', which is not there"),
        ("a.xml", VOC[:-4], "a.xml:5: is not valid XML"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY x "y">]>' + VOC.replace("bolt", "&x;"), "entity"),
        ("a.xml", "<annotation>" + "<a>" * 999, "depth"),
    ],
    ids=range(6),
)
def test_an_unusable_file_is_refused(tmp_path, file, content, cause):
    with pytest.raises(ProbeError, match=cause):
        read(build(tmp_path, {"a.png": PICTURE, file: content}))


def test_voc_with_image_sets_stale_names_and_encodings(tmp_path):
    latin = '<?xml version="1.0" encoding="iso-8859-1"?>' + VOC.replace("bolt", "écrou")
    files = {f"JPEGImages/{stem}.jpg": PICTURE for stem in "abc"} | {
        "Annotations/a.xml": VOC.encode("utf-16"),
        "Annotations/b.xml": latin.encode("latin-1"),
        "ImageSets/Main/trainval.txt": "a\nb\n",
        "ImageSets/Main/val.txt": "b\n",
        "ImageSets/Main/test.txt": "c\n",
    }
    dataset = read(build(tmp_path, files))
    assert (dataset.format, dataset.names) == ("voc", {0: "bolt", 1: "écrou"})
    assert [sample.split for sample in dataset.samples] == ["train", "val", "test"]
    assert_boxes(dataset.samples[0], [40, 15, 60, 35, 0])
    assert codes(dataset) == ["no_label"]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_drawn_without_regard_to_exif_are_turned_with_the_image(tmp_path, orientation):
    stored, exif = Image.new("RGB", (100, 50)), Image.Exif()
    stored.paste("white", (10, 5, 40, 20))
    exif[274] = orientation
    stored.save(tmp_path / "a.png", exif=exif)
    (sample,) = read(build(tmp_path, {"x.json": coco(bbox=[10, 5, 30, 15])})).samples
    rows, columns = sample.read_image()[..., 0].nonzero()
    assert_boxes(sample, [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1, 5])


json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 99) | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=5,
)


@given(
    st.sampled_from([(s, k) for s, rows in json.loads(coco()).items() for k in rows[0]]),
    json_values,
)
def test_any_value_in_a_coco_field_gives_sound_boxes_or_a_message(tmp_path_factory, place, value):
    folder, content = tmp_path_factory.mktemp("coco"), json.loads(coco())
    content[place[0]][0][place[1]] = value
    picture().save(folder / "a.png")
    try:
        dataset = read(build(folder, {"coco.json": json.dumps(content)}))
    except ProbeError as error:
        assert "coco.json" in str(error)
    else:
        assert sum(dataset.boxes_per_class().values()) == 1 or dataset.problems
