"""A name or path that is nearly right: the only near match is taken and named, or it is refused."""

import pytest

from probe_assets import ProbeError
from tests.datasets.building import BOX, PICTURE, build, coco_of, codes, findings, read, voc_of

YAML = "train: images/train\nnames: [nut, bolt]\n"


@pytest.mark.parametrize(
    ("image", "label"),
    [
        ("images/train/a.png", "labels/train/a.png.txt"),
        ("images/train/a.png", "labels/train/a.txt.txt"),
        ("images/train/a.png", "labels/train/0fa81c07-a.txt"),
        ("images/train/a.png", "labels/train/0fa81c07__a.txt"),
        ("images/train/0fa81c07-a.png", "labels/train/a.txt"),
        ("images/train/a b.png", "labels/train/a%20b.txt"),
        ("images/train/a b.png", "labels/train/a_b .txt"),
        ("images/train/a.png", "label/train/a.txt"),
        ("images/train/a.png", "Annotations/Training/a.txt"),
        ("images/train/a.png", "train_labels/a.txt"),
        ("images/train/a.png", "labels/a.txt"),
    ],
)
def test_a_label_file_that_is_nearly_the_images(tmp_path, image, label):
    dataset = read(build(tmp_path, {"data.yaml": YAML, image: PICTURE, label: BOX}))
    assert (dataset.boxes_per_class()["bolt"], codes(dataset)) == (1, ["near_name"])
    assert label in dataset.problems[0].cause


@pytest.mark.parametrize(
    ("image", "labels", "finding"),
    [
        ("a.png", ["0fa81c07-a.txt", "77777777-a.txt"], "error shared_label"),
        ("20240101-cam.png", ["20240102-cam.txt"], "error unread_labels"),
        ("a_jpg.rf.01.png", ["a_jpg.rf.02.txt"], "error unread_labels"),
    ],
)
def test_another_images_labels_are_never_taken(tmp_path, image, labels, finding):
    files = {f"labels/train/{label}": BOX for label in labels} | {f"images/train/{image}": PICTURE}
    assert finding in findings(build(tmp_path, files | {"data.yaml": YAML}))
    assert not len(read(tmp_path).samples[0].truth)


@pytest.mark.parametrize(
    ("description", "folder"),
    [
        ("train: ../train/images", "project/train/train/images"),
        ("train: images/train", "project/train_images"),
        ("train: images/train", "project/Images/Training"),
        ("train: images/train", "project/dataset/images/train"),
        ("path: parts\ntrain: images/train", "project/datasets/parts/images/train"),
        ("path: parts\ntrain: images/train", "project/parts/parts/images/train"),
        ("path: parts\ntrain: images/train", "datasets/parts/images/train"),
        ("train: parts/images/train", "datasets/parts/images/train"),
    ],
)
def test_a_split_that_is_nearly_where_the_yaml_says(tmp_path, description, folder):
    files = {f"{folder}/a.png": PICTURE, f"{folder}/a.txt": BOX}
    build(tmp_path, files | {"project/x.yaml": f"{description}\nnames: [nut, bolt]"})
    dataset = read(tmp_path / "project/x.yaml")
    assert (dataset.boxes_per_class()["bolt"], codes(dataset)) == (1, ["near_name"])
    assert folder in dataset.problems[0].cause


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        (["datasets/other/images/train"], "is not there"),
        (["project/train_images", "project/Images/Training"], "could be"),
    ],
)
def test_another_datasets_split_is_never_taken(tmp_path, folders, message):
    files = {f"{folder}/a.png": PICTURE for folder in folders}
    build(tmp_path, files | {"project/x.yaml": "path: parts\n" + YAML})
    with pytest.raises(ProbeError, match=message):
        read(tmp_path / "project/x.yaml")


@pytest.mark.parametrize(
    ("written", "image", "expected_codes"),
    [
        ("https://example.com/data/local-files/?d=x/a%20b.png", "set/images/a b.png", []),
        ("gs://bucket/a%20b.png?signature=1/2", "set/images/a b.png", []),
        ("a", "set/images/a.png", []),
        ("a.jpg", "set/images/a.png", ["near_name"]),
        ("images/0fa81c07-a.png", "set/images/a.png", ["near_name"]),
        ("a.png", "val2017/a.png", ["near_name"]),
    ],
)
def test_an_image_that_is_nearly_the_one_named(tmp_path, written, image, expected_codes):
    file = "set/annotations/instances_val2017.json"
    dataset = read(build(tmp_path, {file: coco_of(written), image: PICTURE}) / file)
    assert (dataset.samples[0].path, codes(dataset)) == (tmp_path / image, expected_codes)


@pytest.mark.parametrize("copies", ["AnnotationsVisualization", "SegmentationClass", "drawn"])
def test_copies_named_like_the_images_are_not_taken_for_them(tmp_path, copies):
    files = {"JPEGImages/a.png": PICTURE, f"{copies}/a.png": PICTURE, "Annotations/a.xml": voc_of()}
    assert [sample.name for sample in read(build(tmp_path, files)).samples] == ["JPEGImages/a.png"]


ONE_IMAGE = {"images/train/a.png": PICTURE, "labels/train/a.txt": BOX}


@pytest.mark.parametrize("key", ["vall", "val_images", "tets"])
def test_a_key_that_is_nearly_a_split_is_named(tmp_path, key):
    build(tmp_path, ONE_IMAGE | {"data.yaml": f"{YAML}task: detect\n{key}: images/other"})
    assert codes(dataset := read(tmp_path)) == ["unused_key"]
    assert key in dataset.problems[0].cause


def test_names_may_be_in_a_file_of_their_own(tmp_path):
    files = {"data.yaml": "train: images/train\nnames: parts.txt", "parts.txt": "nut\nbolt"}
    assert read(build(tmp_path, ONE_IMAGE | files)).boxes_per_class() == {"nut": 0, "bolt": 1}


def test_the_labels_folder_stands_for_its_dataset(tmp_path):
    dataset = read(build(tmp_path, ONE_IMAGE | {"data.yaml": YAML}) / "labels")
    assert (dataset.boxes_per_class()["bolt"], codes(dataset)) == (1, ["near_name"])


@pytest.mark.parametrize(
    ("file", "given", "remedy"),
    [
        ("data.yml", "data.yaml", "Did you mean .*data.yml"),
        ("a.heic", ".", "Convert a.heic"),
        ("line.mp4", ".", "To read line.mp4"),
    ],
)
def test_a_refusal_names_what_is_there_instead(tmp_path, file, given, remedy):
    with pytest.raises(ProbeError, match=remedy):
        read(build(tmp_path, {file: "x"}) / given)
