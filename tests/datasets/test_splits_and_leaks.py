from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.splits import images_to_test, pick, training_images, with_all_splits
from tests.datasets.building import BOX, PICTURE, build, codes, picture, read
from tests.support import sample_of


def dataset_of(splits):
    samples = [sample_of(name=f"{n}.png", split=s, group=str(n // 2)) for n, s in enumerate(splits)]
    return Dataset(Path(), "yolo", {}, tuple(samples))


@pytest.mark.parametrize(
    ("splits", "expected"),
    [
        ([None] * 40, {"train": 28, "val": 6, "test": 6}),
        (["train"] * 40, {"train": 28, "val": 6, "test": 6}),
        (["train"] * 20 + ["val"] * 20, {"train": 20, "val": 10, "test": 10}),
        (["train"] * 20 + ["test"] * 20, {"train": 20, "test": 20}),
    ],
)
def test_missing_splits_are_made_with_groups_kept_whole(splits, expected):
    dataset = dataset_of(splits)
    made = with_all_splits(dataset, Progress())
    assert Counter(sample.split for sample in made.samples) == expected
    assert len({(sample.group, sample.split) for sample in made.samples}) == 20
    backwards = with_all_splits(replace(dataset, samples=dataset.samples[::-1]), Progress())
    assert [s.split for s in backwards.samples[::-1]] == [s.split for s in made.samples]


def test_the_default_split_is_test_then_val_then_everything():
    for splits, count in ((["val", "test", "test"], 2), (["train", "val"], 1), ([None] * 3, 3)):
        assert len(images_to_test(dataset_of(splits), None, Progress())) == count


def test_picking_takes_one_image_a_group_first_and_one_a_photograph():
    samples = dataset_of([None] * 20).samples
    assert len({sample.group for sample in pick(samples, 10, seed=1)}) == 10
    assert (
        pick(samples, 4, seed=1) == pick(samples[::-1], 15, seed=1)[:4] != pick(samples, 4, seed=2)
    )
    assert len(pick([replace(sample, source="one") for sample in samples], 5, seed=0)) == 1


def test_each_kind_of_leak_is_found_and_none_reaches_a_training_set(tmp_path):
    names = ["train/ok", "train/p_jpg.rf.1a", "test/p_jpg.rf.2b", "train/g1", "val/g2"]
    build(tmp_path, {f"{name}.png": PICTURE for name in names})
    picture(1).save(tmp_path / "train/same.png")
    picture(1).save(tmp_path / "test/copy.bmp")
    picture(2).save(tmp_path / "train/frame1.png")
    Image.fromarray(np.asarray(picture(2)) | 1).save(tmp_path / "val/frame2.png")
    labels = {
        str(image.relative_to(tmp_path).with_suffix(".txt")): BOX for image in tmp_path.glob("*/*")
    }
    groups = "Scenes\nGroup;Image\nA 1;train\\g1.png\na\xa01;g2.png\n"
    dataset = read(build(tmp_path, labels | {"classes.txt": "a\nb", "groups.csv": groups}))

    assert {
        Path(problem.file).name: (problem.code, problem.severity) for problem in dataset.problems
    } == {
        "copy.bmp": ("leak_same_picture", "error"),
        "p_jpg.rf.2b.png": ("leak_sibling", "error"),
        "g2.png": ("leak_group", "warning"),
        "frame2.png": ("leak_similar", "warning"),
    }
    assert [s.name for s in training_images(dataset)] == ["train/ok.png"]


def test_faults_in_the_groups_file_are_reported(tmp_path):
    files = {"a.png": PICTURE, "groups.csv": "image,group\nz.png,1\na.png,1\na.png,2\nb.png,\n"}
    files["b.png"] = PICTURE
    assert codes(read(build(tmp_path, files))) == ["unknown_image", "bad_row", "no_group"]


@pytest.mark.parametrize("table", ["image,group\n", "image,group\n,1\n,1\n"])
def test_a_groups_file_without_images_is_named(tmp_path, table):
    assert codes(read(build(tmp_path, {"a.png": PICTURE, "groups.csv": table}))) == ["no_group"]
