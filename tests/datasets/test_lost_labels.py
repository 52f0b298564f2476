"""Labels that were lost are an error; images that never had any are not."""

import pytest

from probe_assets import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.datasets.reader import read_dataset
from tests.datasets.building import BOX, PICTURE, build, coco_of, findings, voc_of

IMAGE = {"images/val/a.png": PICTURE}
YAML = {"data.yaml": "val: images/val\nnames: [nut, bolt]"}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (YAML, "no labelled box: a.png: has no label file"),
        (YAML | {"labels/val/a.txt": ""}, "annotations are empty"),
        ({"x.json": coco_of("a.png") | {"annotations": []}}, "annotations are empty"),
        ({"a.xml": "<annotation></annotation>"}, "annotations are empty"),
        (YAML | {"labels/val/a.xml": voc_of()}, "a.xml: looks like labels"),
        (YAML | {"val.json": coco_of("a.png")}, "val.json: looks like labels"),
        ({"labels/val/a.txt": BOX}, "nothing names the classes"),
        ({"label_2/a.txt": "Car 0.00 0 -1.5 40 15 60 35"}, "a.txt: looks like labels"),
        ({"x.csv": "filename,class,xmin,ymin,xmax,ymax"}, "x.csv: looks like labels"),
        ({"x.txt": "a.png 40,15,60,35,0"}, "x.txt: looks like labels"),
        ({"x.json": [{"image": "a.png", "annotations": []}]}, "x.json: looks like labels"),
        ({"via.json": {"a.png1": {"regions": []}}}, "via.json: looks like labels"),
        ({"metadata.jsonl": {"objects": {"bbox": []}}}, "metadata.jsonl: looks like labels"),
        ({"x.csv": "bolt,40,15,20,20,a.png,100,50"}, "x.csv: looks like labels"),
        ({"x.manifest": {"job": {"annotations": []}}}, "x.manifest: looks like labels"),
        ({"a.yaml": "boxes:\n- x_min: 40"}, "a.yaml: looks like labels"),
        ({"annotations.xml": ""}, "it is empty"),
        ({"labels.dvc": "outs: []"}, "it only points to them"),
        ({"val.tfrecord": b"\x01"}, "val.tfrecord: looks like labels"),
        ({"parts.ndjson": ""}, "parts.ndjson: looks like labels"),
        ({"labels.zip": b"PK"}, "labels.zip: looks like labels"),
        ({"masks/val/a.png": PICTURE}, "masks/val/a.png: looks like labels"),
    ],
)
def test_lost_labels_are_an_error_that_names_the_cause(tmp_path, files, cause):
    lines = findings(build(tmp_path, IMAGE | files)).split("\n")
    assert any(line.startswith("error") and cause in line for line in lines)
    for need_labels in (True, "if_any"):
        with pytest.raises(ProbeError, match=cause):
            read_dataset(tmp_path, Progress(), need_labels=need_labels, split=None)
    assert len(read_dataset(tmp_path, Progress(), need_labels=False).samples) == 1


def test_one_split_in_another_format_is_an_error(tmp_path):
    train = {"images/train/b.png": PICTURE, "labels/train/b.txt": BOX, "classes.txt": "nut\nbolt"}
    files = IMAGE | train | {"labels/val/a.json": {"shapes": [{"points": []}]}}
    assert "error unread_labels" in findings(build(tmp_path, files))


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"images/val/a.txt": "A bolt on a bench, 3 of 4."},
        {"images/val/a.json": {"exposure": 0.01, "coordinates": [48.1, 11.5]}},
        {"poses.txt": "1.5 0.1 0.2 0.3 0.0 0.0 0.0 1.0", "README.txt": "Frames."},
        {"frames.csv": "file,time,latitude,longitude,speed\na.png,1.0,48.1,11.5,3.0"},
    ],
)
def test_frames_with_other_files_are_only_unlabelled(tmp_path, files):
    found = findings(build(tmp_path, IMAGE | files))
    assert found == f"warning unlabelled {tmp_path}: has no labels"
    assert not read_dataset(tmp_path, Progress(), need_labels="if_any").names


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (YAML | {"labels/val/a.txt": "version https://git-lfs.github.com/spec/v1"}, "Git LFS"),
        ({"a.xml": voc_of().replace("object>", "item>")}, "in no `object`"),
    ],
)
def test_a_label_file_that_gives_no_box_says_why(tmp_path, files, cause):
    with pytest.raises(ProbeError, match=cause):
        read_dataset(build(tmp_path, IMAGE | files), Progress(), need_labels="if_any")


def test_labels_beside_the_folder_given_are_named(tmp_path):
    build(tmp_path, IMAGE | YAML | {"labels/val/a.txt": BOX})
    assert f"warning labels_outside {tmp_path}/labels/val" in findings(tmp_path / "images/val")
    assert not read_dataset(tmp_path / "images", Progress(), need_labels="if_any").names


def test_a_left_out_split_with_labels_of_its_own_is_named(tmp_path):
    files = {"train/b.png": PICTURE, "train/x.json": coco_of("b.png"), "labels/val/a.txt": BOX}
    assert "val: holds images that no coco label" in findings(build(tmp_path, IMAGE | files))
