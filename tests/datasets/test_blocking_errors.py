"""Only what a command uses may stop it."""

import pytest

from probe_assets import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.datasets.reader import NO_SPLIT, read_dataset
from probe_assets.datasets.splits import images_to_test, with_all_splits
from tests.datasets.building import BOX, PICTURE, build, coco_of, voc_of

STEMS = ("train/a", "val/b", "val/c")
IMAGES = {f"{stem}.png": PICTURE for stem in STEMS}
YOLO = {f"{stem}.txt": BOX for stem in STEMS} | {"classes.txt": "nut\nbolt"}
VOC = {f"{stem}.xml": voc_of() for stem in STEMS}
COCO = {"train.json": coco_of("a.png"), "val.json": coco_of("b.png", "c.png")}


class Notes(Progress, list):
    note = list.append


def used(data, split, progress):
    dataset = read_dataset(data, progress, split=split)
    return [sample.name for sample in images_to_test(dataset, split, progress)]


@pytest.mark.parametrize(
    "files",
    [
        YOLO | {"train/a.txt": "7 0.5"},
        YOLO | {"train/a.png": b""},
        YOLO | {"data.yaml": "train: gone\nval: val\nnames: [nut, bolt]"},
        VOC | {"train/a.xml": "<annotation><obj"},
        COCO | {"train.json": coco_of("a.png", "gone.png")},
        COCO | {"train.json": '{"categories": ['},
    ],
)
def test_an_error_in_the_training_split_stops_only_what_uses_it(tmp_path, files):
    build(tmp_path, IMAGES | files)
    notes = Notes()
    assert used(tmp_path, None, notes) == ["val/b.png", "val/c.png"]
    assert any("train" in note.replace(str(tmp_path), "") for note in notes)
    assert read_dataset(tmp_path, Progress(), split=NO_SPLIT).samples
    for arguments in ({}, {"split": "train"}, {"split": "test"}):
        with pytest.raises(ProbeError):
            read_dataset(tmp_path, Progress(), **arguments)


@pytest.mark.parametrize(
    "files",
    [
        YOLO | {"val/b.txt": "7 0.5"},
        YOLO | {"val/b.txt": "", "val/c.txt": ""},
        YOLO | {"val/b.png": b"", "val/c.png": b""},
        YOLO | {"test/d.png": PICTURE, "test/d.txt": "7 0.5"},
        COCO | {"val.json": '{"categories": ['},
    ],
)
def test_an_error_in_what_would_be_tested_stops_the_command(tmp_path, files):
    with pytest.raises(ProbeError):
        used(build(tmp_path, IMAGES | files), None, Progress())


def test_a_damaged_image_is_left_out_with_a_note(tmp_path):
    notes = Notes()
    assert used(build(tmp_path, IMAGES | YOLO | {"val/b.png": b""}), None, notes) == ["val/c.png"]
    assert "b.png: is empty or not an image, so it is not used" in notes[0]


def test_a_test_split_without_labels_gives_way_to_val(tmp_path):
    build(tmp_path, IMAGES | YOLO | {"test/d.png": PICTURE})
    assert used(tmp_path, None, Progress()) == ["val/b.png", "val/c.png"]
    with pytest.raises(ProbeError, match="`test` split has no labelled box"):
        used(tmp_path, "test", Progress())
    assert read_dataset(tmp_path, Progress(), need_labels=False, split="test").in_split("test")
    made = with_all_splits(read_dataset(tmp_path, Progress()), Progress())
    assert [len(sample.truth) for sample in made.in_split("test")] == [1]


def test_empty_label_files_are_backgrounds_to_count_false_detections_on(tmp_path):
    build(tmp_path, IMAGES | YOLO | {name: "" for name in YOLO if name != "classes.txt"})
    assert read_dataset(tmp_path, Progress(), need_labels="even_empty", split=None).samples
    (tmp_path / "val/b.txt").unlink()
    with pytest.raises(ProbeError, match="no labelled box"):
        read_dataset(tmp_path, Progress(), need_labels="even_empty", split=None)
