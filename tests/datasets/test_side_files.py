"""Files beside the labels: each is known by its structure, and an image counts once."""

import pytest

from tests.datasets.building import (
    BOX,
    PICTURE,
    build,
    coco_of,
    codes,
    findings,
    read,
    splits,
    voc_of,
)

IMAGES = {"images/mon/a.png": PICTURE, "images/tue/b c.png": PICTURE}
LABELS = {
    "voc": {"annotations/mon/a.xml": voc_of(), "annotations/tue/b c.xml": voc_of()},
    "coco": {"all.json": coco_of("mon/a.png", "tue/b c.png")},
    "yolo": {"labels/mon/a.txt": BOX, "labels/tue/b c.txt": BOX, "classes.txt": "nut\nbolt"},
}
SPLIT = [("a.png", "train"), ("b c.png", "val")]


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize(
    "lists",
    [
        {"ImageSets/Main/Train.txt": "mon/a", "ImageSets/Main/Validation.txt": "tue\\b c"},
        {"train.txt": "./images/mon/a.png a.xml", "valid.txt": "images/tue/b c.png b c.xml"},
        {"train_list.txt": "a.png", "2007_val.txt": "/old/b c.png", "train_log.txt": "Done."},
        {"train.csv": "file,x\na.png,1\na.png,2", "val.csv": "b c.png,1"},
        {"splits.json": {"train": ["mon/a.png"], "valid": ["b c"], "seed": 3}},
        {"index.csv": "Line 3\n\nid;File name;Split\n1;a.png;train\n2;b c.png;val\n"},
        {"obj.data": "train = d/x.txt\nvalid = d/y.txt\n", "x.txt": "a.png", "y.txt": "b c.png"},
        {
            "ImageSets/Main/trainval.txt": "a\nb c",
            "ImageSets/Main/val.txt": "b c",
            "ImageSets/Main/bolt_test.txt": "a -1",
            "ImageSets/Segmentation/val.txt": "a",
        },
    ],
)
def test_split_lists_hold_for_every_format(tmp_path, labels, lists):
    dataset = read(build(tmp_path, IMAGES | LABELS[labels] | lists))
    assert (dataset.format, splits(dataset), codes(dataset)) == (labels, SPLIT, [])


def test_a_listed_image_that_is_missing_or_in_two_held_out_splits_is_named(tmp_path):
    lists = {"val.txt": "a\nb c\ngone", "test.txt": "b c"}
    dataset = read(build(tmp_path, IMAGES | LABELS["voc"] | lists))
    assert splits(dataset) == [("a.png", "val"), ("b c.png", "test")]
    assert codes(dataset) == ["missing_image", "repeated_image"]


@pytest.mark.parametrize(
    "side_file",
    [
        {"whole.json": coco_of("a.png", "b c.png")},
        {"train_val.json": coco_of("a.png", "b c.png")},
        {"image_info_test.json": {"images": [{"id": 1, "file_name": "z.png"}], "categories": []}},
        {"texts.json": {"images": [], "annotations": [{"image_id": 0, "caption": "A bolt."}]}},
        {"coco_results.json": [{"image_id": 0, "category_id": 1, "bbox": [1, 2, 3, 4]}]},
        {"person_keypoints_val.json": coco_of("b c.png", bbox=[1, 2, 3, 4])},
        {"exported/metadata.yaml": "stride: 32\nimgsz: [64, 64]\nnames: {0: bolt}"},
    ],
)
def test_side_files_change_nothing(tmp_path, side_file):
    cut = {"train.json": coco_of("a.png"), "val.json": coco_of("b c.png")}
    dataset = read(build(tmp_path, IMAGES | cut | side_file))
    assert (splits(dataset), dataset.boxes_per_class(), codes(dataset)) == (SPLIT, {"bolt": 2}, [])


def test_an_image_listed_twice_keeps_all_its_boxes(tmp_path):
    twice = coco_of("a.png", "a.png")
    twice["annotations"][0]["bbox"] = [1, 2, 3, 4]
    dataset = read(build(tmp_path, {"a.png": PICTURE, "x.json": twice}))
    assert (dataset.boxes_per_class(), codes(dataset)) == ({"bolt": 2}, ["repeated_image"])


def test_two_files_that_label_one_image_differently_are_refused(tmp_path):
    files = {"new.json": coco_of("a.png"), "old.json": coco_of("a.png", bbox=[1, 2, 3, 4])}
    assert "after new.json, with other boxes" in findings(build(tmp_path, IMAGES | files))


def notes(*names):
    return {"notes.json": {"categories": [{"id": n, "name": one} for n, one in enumerate(names)]}}


@pytest.mark.parametrize(
    ("other", "expected_codes"),
    [
        (notes("nut", "bolt"), []),
        (notes("bolt", "nut"), ["names_differ"]),
        ({"Notes.JSON": notes("bolt", "nut")["notes.json"]}, ["names_differ"]),
        ({"data.yaml": "names: [bolt, nut]"}, ["names_differ"]),
    ],
)
def test_lists_of_classes_that_disagree_are_named(tmp_path, other, expected_codes):
    dataset = read(build(tmp_path, IMAGES | LABELS["yolo"] | other))
    assert (dataset.format, codes(dataset)) == ("yolo", expected_codes)


@pytest.mark.parametrize(
    "name", ["labels.txt", "class_names.txt", "classes.txt.txt", "Classes (1).txt", "OBJ.NAMES"]
)
def test_a_list_of_classes_under_a_less_usual_name(tmp_path, name):
    dataset = read(build(tmp_path, {"a.png": PICTURE, "a.txt": BOX, name: "nut\nbolt"}))
    assert (dataset.boxes_per_class(), codes(dataset)) == ({"nut": 0, "bolt": 1}, [])


def test_of_several_folds_none_is_chosen(tmp_path):
    folds = {f"fold{n}.json": {"train": ["a"], "val": ["b c"]} for n in (1, 2)}
    dataset = read(build(tmp_path, IMAGES | LABELS["voc"] | folds))
    assert (len(dataset.in_split(None)), codes(dataset)) == (2, ["unused_splits"])


def test_a_coco_image_may_state_its_split(tmp_path):
    coco = coco_of("a.png", "b c.png")
    for image, split in zip(coco["images"], ("train", "valid"), strict=True):
        image["split"] = split
    assert splits(read(build(tmp_path, IMAGES | {"all.json": coco}))) == SPLIT


@pytest.mark.parametrize("content", ["[" * 100_000, "{// not JSON"], ids=["deep", "invalid"])
def test_a_json_file_that_cannot_be_read_is_named(tmp_path, content):
    assert "warning unread_file" in (
        found := findings(build(tmp_path, IMAGES | {"x.json": content}))
    )
    assert "x.json" in found


@pytest.mark.parametrize(
    "name",
    [
        "Groups.CSV",
        "groups.csv.txt",
        "groups (1).csv",
        "group.csv",
        "my_groups.tsv",
        "images/groups.csv",
    ],
)
def test_a_groups_file_under_a_nearly_right_name_is_read(tmp_path, name):
    dataset = read(build(tmp_path, IMAGES | {name: "image,group\na.png,1\nb\xa0c.png,1"}))
    assert len({sample.group for sample in dataset.samples}) == 1
    assert codes(dataset) == ["near_name"] * (name != "Groups.CSV")


def test_a_groups_file_that_cannot_be_read_is_named(tmp_path):
    assert codes(read(build(tmp_path, IMAGES | {"groups.xlsx": b"PK"}))) == ["unused_table"]


@pytest.mark.parametrize(
    "files",
    [
        {"Data.YAML.txt": "train: images/mon\nval: images/tue"},
        {"Train.txt.txt": "a.png", "val (1).txt": "b c.png"},
        {"train.txt": "a.png", "val.txt": "b c.png", "val - Copy.txt": "a.png"},
    ],
)
def test_splits_under_a_nearly_right_name_are_read(tmp_path, files):
    files = {name: text + "\nnames: [nut, bolt]" * ("YAML" in name) for name, text in files.items()}
    assert splits(read(build(tmp_path, IMAGES | LABELS["yolo"] | files))) == SPLIT


@pytest.mark.parametrize("labels", [{"txt": BOX}, {"xml": voc_of()}], ids=["yolo", "voc"])
def test_a_folder_gives_the_split_that_no_list_gives(tmp_path, labels):
    stems, contents = ("train/a", "train/b", "val/c"), labels | {"png": PICTURE}
    files = {f"{stem}.{suffix}": contents[suffix] for stem in stems for suffix in contents}
    dataset = read(build(tmp_path, files | {"classes.txt": "nut\nbolt", "train.txt": "a.png"}))
    assert splits(dataset) == [("a.png", "train"), ("b.png", None), ("c.png", "val")]
