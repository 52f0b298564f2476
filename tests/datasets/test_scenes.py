"""Scenes are found without a groups.csv, and no copy crosses from training to a test."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from probe_assets import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.datasets.groups import with_groups
from probe_assets.datasets.splits import held_out_images, training_images
from tests.datasets.building import BOX, build, read
from tests.support import SHARED


def scene(seed, shift=0):
    """A 240x120 view of a wide backdrop, with sensor noise."""
    rng = np.random.default_rng(seed)
    backdrop = cv2.resize(rng.uniform(40, 200, (4, 40)), (1200, 120), interpolation=cv2.INTER_CUBIC)
    noise = np.random.default_rng([seed, shift]).normal(0, 2, (120, 240))
    return backdrop[:, shift : shift + 240] + noise


def written(folder, images, label=lambda name: BOX, **more):
    files = {"classes.txt": "nut\nbolt"} | more
    for name, image in images.items():
        files[f"{name}.jpg"] = cv2.imencode(".jpg", image.clip(0, 255).astype(np.uint8))[
            1
        ].tobytes()
        files[f"{name}.txt"] = label(name)
    return read(build(folder, files))


def scenes_of(dataset):
    groups = [sample.group for sample in dataset.samples]
    return [[*dict.fromkeys(groups)].index(group) for group in groups]


@pytest.mark.parametrize(
    "name", ["clip{clip}_{frame}", "clip{clip}/{frame}", "frame_{clip}{frame}"]
)
def test_each_clip_is_one_scene(tmp_path, name):
    images = {name.format(clip=c, frame=f): scene(c, shift=f) for c in range(3) for f in range(6)}
    assert scenes_of(written(tmp_path, images)) == [0] * 6 + [1] * 6 + [2] * 6


def test_a_long_pan_is_neither_one_scene_nor_a_scene_a_frame(tmp_path):
    images = {f"{frame:03}": scene(0, shift=2 * frame) for frame in range(120)}
    assert 10 <= len(set(scenes_of(written(tmp_path, images)))) <= 40


def test_objects_that_stay_put_are_one_scene_whatever_the_light_does(tmp_path):
    images = {f"{frame:02}": scene(frame) for frame in range(12)}
    dataset = written(tmp_path, images, lambda name: f"1 {0.2 + int(name) // 3 * 0.2} .5 .1 .2")
    assert scenes_of(dataset) == [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3]


def test_parts_in_a_jig_under_a_fixed_camera_are_not_lumped(tmp_path):
    images = {f"part{n:02}": scene(0) + (scene(n + 1) - 120) / 16 for n in range(20)}
    assert len(set(scenes_of(written(tmp_path, images)))) == 20


def on_a_line(number, cameras=1, place=100):
    """A small part of its own pattern, before one of a few backdrops."""
    rng = np.random.default_rng(number)
    frame = scene(number * cameras // 60) * rng.normal(1, 0.02)
    frame[50:68, place : place + 18] = cv2.resize(rng.uniform(150, 250, (4, 4)), (18, 18))
    return frame


@pytest.mark.parametrize("cameras", [1, 3])
@pytest.mark.parametrize("label", [lambda name: "", lambda name: BOX], ids=["bare", "labelled"])
def test_other_parts_under_fixed_cameras_are_other_scenes_and_no_copies(tmp_path, cameras, label):
    images = {f"{'train' if n % 4 else 'test'}/{n}": on_a_line(n, cameras) for n in range(60)}
    dataset = written(tmp_path, images | {"test/again": images["train/7"] * 1.03}, label)
    assert len(set(scenes_of(dataset))) >= 57
    held_out = held_out_images(dataset, None, Progress())
    assert len(held_out.samples) >= 14
    assert "test/again.jpg" not in [sample.name for sample in held_out.samples]


def test_a_part_that_waits_under_a_fixed_camera_is_one_scene(tmp_path):
    noise = np.random.default_rng(0).normal(0, 2, (32, 120, 240))
    images = {f"{n:02}": on_a_line(n // 8, place=n // 8 * 50) + noise[n] for n in range(32)}
    assert scenes_of(written(tmp_path, images, lambda name: "")) == [n // 8 for n in range(32)]


def test_an_empty_belt_is_no_copy_of_one_with_a_part(tmp_path):
    part = np.pad(np.full((40, 80), 60), ((40, 40), (80, 80)), constant_values=40)
    empty = {f"test/{level}": np.full((120, 240), level) for level in (130, 175)}
    dataset = written(tmp_path, empty | {"train/a": part}, lambda name: BOX * ("train" in name))
    assert held_out_images(dataset, None, Progress()).copies == 0


def test_small_objects_in_other_places_are_other_scenes(tmp_path):
    images = {
        f"{n}": scene(0) + np.random.default_rng(n).normal(0, 2, (120, 240)) for n in range(8)
    }
    dataset = written(tmp_path, images, lambda name: f"1 0.{int(name) + 1} .5 .02 .04")
    assert len(set(scenes_of(dataset))) == 8


@pytest.mark.parametrize(
    "copy",
    [scene(9), scene(9, shift=2), scene(9) * 1.08 + 5, cv2.resize(scene(9), (160, 80))],
    ids=["same", "shaken", "brighter", "smaller"],
)
def test_a_near_copy_is_neither_trained_on_nor_scored(tmp_path, copy):
    images = {"train/a": scene(1), "train/b": scene(2), "train/c": copy}
    dataset = written(tmp_path, images | {"test/x": scene(9), "test/y": scene(3)})
    assert [sample.name for sample in training_images(dataset)] == ["train/a.jpg", "train/b.jpg"]
    held_out = held_out_images(dataset, None, Progress())
    assert ([sample.name for sample in held_out.samples], held_out.copies) == (["test/y.jpg"], 1)


def test_with_nothing_held_out_there_is_nothing_to_test(tmp_path):
    dataset = written(tmp_path, {"train/a": scene(1), "train/b": scene(2)})
    for split in (None, "test"):
        with pytest.raises(ProbeError, match="only a training split"):
            held_out_images(dataset, split, Progress())
    assert len(held_out_images(dataset, "train", Progress()).samples) == 2
    dataset = written(tmp_path, {"test/x": scene(1, shift=1)})
    with pytest.raises(ProbeError, match="every held-out image is a copy"):
        held_out_images(dataset, None, Progress())


def test_the_users_groups_outrank_any_likeness(tmp_path):
    images = {"train/1": scene(1), "train/9": scene(2), "test/2": scene(1, shift=1)}
    dataset = written(tmp_path, images, **{"groups.csv": "image,group\n1.jpg,a\n2.jpg,b"})
    assert (scenes_of(dataset), len(training_images(dataset))) == ([0, 1, 2], 2)
    assert held_out_images(dataset, None, Progress()).copies == 0


@cache
def public(data):
    if not (SHARED / "datasets" / data).exists():
        pytest.skip("needs the public datasets")
    return read(SHARED / "datasets" / data).samples


@pytest.mark.parametrize("is_labelled", [True, False])
def test_the_scenes_of_nuts_and_bolts_are_found_without_its_groups_file(is_labelled):
    given = public("nuts-bolts")
    found = with_groups([s if is_labelled else replace(s, truth=s.truth[:0]) for s in given], {})
    ours, theirs = (
        np.triu(np.equal.outer(*[[s.group for s in side]] * 2), 1) for side in (found, given)
    )
    precision, recall = ((ours & theirs).sum() / pairs.sum() for pairs in (ours, theirs))
    scenes = len({sample.group for sample in found if sample.split == "test"})
    print(f"Pairs: precision {precision:.2f}, recall {recall:.2f}. Test scenes: {scenes}.")
    assert precision > 0.8
    assert not is_labelled or (recall > 0.35 and 60 <= scenes <= 90)


@pytest.mark.parametrize("data", ["cells/data.yaml", "thermal/data.yaml"])
def test_separate_photographs_stay_separate(data):
    samples = public(data)
    assert len({sample.group for sample in samples}) > 0.95 * len(samples)
