"""A retrain for a new camera, and what happens when a retrain goes wrong."""

import json
import shlex
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from probe_assets import run_accuracy, run_drift, run_retrain
from probe_assets.core.progress import Progress
from probe_assets.datasets.cases import Case, Cases
from probe_assets.datasets.frames import read_frames
from probe_assets.demo.scenes import render_dataset
from probe_assets.detectors.model import find_model
from probe_assets.drift.causes import Cause
from probe_assets.evaluation.accuracy import MEASURES
from probe_assets.execution.lineage import lineage_of
from probe_assets.settings.model import ModelSettings
from probe_assets.storage.results import read_summary, read_table
from probe_assets.training.mixture import with_new_camera
from probe_assets.training.new_camera import collapse, fuse
from probe_assets.training.restyling import Colours, Restyler
from probe_assets.training.result import VersionResult
from probe_assets.training.training_set import training_set
from tests.support import STARTER, sample_of

LITTLE_SEARCH = {"faults": "patch,sticker", "images": 1, "evaluations": 8}
NOISE = np.random.default_rng(0).normal(size=(60, 80, 3))


@pytest.fixture(scope="module")
def new_camera(tmp_path_factory):
    folder, counts = tmp_path_factory.mktemp("new-camera"), {"train": 12, "test": 8}
    return render_dataset(folder, counts, holders=True, seed=3, new_camera=True)


@pytest.fixture(scope="module")
def adapted(scenes, new_camera, tmp_path_factory):
    frames, out = new_camera.parent / "train/images", tmp_path_factory.mktemp("child")
    settings = {"retrain": LITTLE_SEARCH | {"steps": 48, "batch": 4, "validation_images": 0}}
    return frames, out, run_retrain(STARTER, scenes, out=out, frames=frames, settings=settings)


def test_frames_alone_mend_a_new_camera(adapted, new_camera, tmp_path):
    frames, out, result = adapted
    parent, child = (
        run_accuracy(model, new_camera, out=tmp_path / name)["map50_95"]
        for name, model in (("before", STARTER), ("after", out / "weights.pt"))
    )
    assert child > parent + 0.05
    assert result["finding"]["sentence"].startswith("The gain on the new camera is unproven")
    assert result["next_steps"][0]["title"] == "Prove the gain"

    to_label, seen = result["adaptation"]["to_label"], set(read_table(out, "seen")["sha256"])
    is_seen = {one.name: one.sha256 in seen for one in read_frames(frames, Progress()).samples}
    assert len(to_label) == 3 and sum(is_seen.values()) == result["adaptation"]["frames"] > 0
    for name in to_label:
        (copy,) = out.glob(f"to_label/{Path(name).stem}-probe-*-held-out.*")
        assert copy.read_bytes() == (frames / name).read_bytes()
        assert not is_seen[name]


def test_an_adapted_model_is_measured_and_watched_on_frames_that_it_did_not_learn(
    adapted, scenes, probe
):
    frames, out, result = adapted
    line = shutil.copytree(frames, "line")
    summary = run_drift(out / "weights.pt", scenes, line, out="drifted", label=2)
    held_out = {one["image"] for one in summary["to_label"] if one["held_out"]}
    assert held_out == set(result["adaptation"]["to_label"])
    assert any(note.startswith("9 of the frames trained") for note in summary["notes"])

    _, watch = summary["next_steps"]
    assert probe(*shlex.split(watch["command"])[1:])[0] == 0
    assert read_summary(Path("probe-watch"), "drift")["reference_images"] == len(held_out)


def test_a_ruinous_retrain_keeps_its_parent_and_replaces_nothing_unasked(scenes, probe, tmp_path):
    ruinous = LITTLE_SEARCH | {"steps": 2, "epochs": 1, "batch": 2, "learning_rate": 0.02}
    (settings := tmp_path / "ruinous.json").write_text(json.dumps({"retrain": ruinous}))
    command = (
        "retrain",
        STARTER,
        scenes,
        "--out",
        (out := tmp_path / "child"),
        "--settings",
        settings,
    )
    status, printed, errors = probe(*command)
    assert status == 1 and "rejected.pt, lost clean accuracy" in printed, errors
    rejected = (out / "rejected.pt").read_bytes()
    assert (out / "weights.pt").read_bytes() == STARTER.read_bytes() != rejected
    assert read_table(out, "seen").empty

    status, _, errors = probe(*command)
    assert status == 2 and "--replace" in errors
    assert (out / "rejected.pt").read_bytes() == rejected


def test_a_gpu_that_is_not_there_is_named_before_any_work(scenes, probe):
    status, _, errors = probe("retrain", STARTER, scenes, "--device", "cuda:99")
    assert status == 2 and "PyTorch finds no `cuda:99`" in errors


def test_no_frame_that_shows_a_held_out_image_is_learnt(dataset):
    test, held_out, labelled = dataset.in_split("test")[0], *(sample_of(name=n) for n in "ab")
    free = sample_of(name="c", picture="c")
    cases = Cases(dataset.names, (Case(held_out, "", True, None), Case(labelled, "", False, None)))
    assert training_set(dataset, cases, [test, held_out, labelled, free]).frames == [free]


@pytest.mark.parametrize("name", ["copy.jpg", f"1-probe-{'0' * 12}-held-out.jpg"])
def test_a_held_out_frame_takes_its_whole_scene_out_of_the_frames(dataset, name):
    case = Case(sample_of(name="copy.jpg", group="as the cases were grouped"), "", True, None)
    scene, free = [sample_of(name=n, group="clip") for n in (name, "next")], sample_of(name="c")
    assert training_set(dataset, Cases(dataset.names, (case,)), [*scene, free]).frames == [free]


def test_learnt_frames_that_are_saved_anew_are_no_test(adapted, tmp_path):
    frames, out, result = adapted
    for file in frames.iterdir():
        cv2.imwrite(
            str(tmp_path / file.name), cv2.imread(str(file)), [cv2.IMWRITE_JPEG_QUALITY, 80]
        )
    lineage = lineage_of(find_model(out / "weights.pt", ModelSettings()))
    unseen = lineage.unseen(read_frames(tmp_path, Progress()).samples)
    assert {one.name for one in unseen} == set(result["adaptation"]["to_label"])


def test_a_child_that_is_worse_on_held_out_cases_fails_though_nothing_was_validated(adapted):
    loss = dict.fromkeys(MEASURES, -0.2) | {"map50_95_interval": (-0.3, -0.1)}
    stored, gain = adapted[2], loss | {"objects": 9, "by_class": {}}
    worse = {"finding": None, "adaptation": stored["adaptation"] | {"gain": gain}}
    result = VersionResult.model_validate(stored | worse)
    assert (result.validation, result.exit_status()) == (None, 1)


@pytest.mark.parametrize("is_grey", [False, True])
def test_a_restyled_image_has_a_frames_colours_and_its_objects_their_size(is_grey):
    mixing = np.ones((3, 3)) * 8 if is_grey else [[20, 5, 0], [0, 10, 0], [0, 8, 25]]
    old, new = (np.uint8(level + NOISE @ mixing * k) for level, k in ((100, 1), (150, 0.6)))
    truth, rng = np.array([[30.0, 20, 50, 40, 1], [0, 0, 8, 8, 0]]), np.random.default_rng(0)
    image, same = Restyler([Colours.of(new)])(old, truth, rng)
    assert np.abs(image.astype(int) - new).mean() < 1 and same is truth

    old[20:40, 30:50] = 255
    image, zoomed = Restyler([Colours.of(old)], [Cause("scale", 2, "times", "")])(old, truth, rng)
    assert zoomed.tolist() == [[20, 10, 60, 50, 1]]
    assert image[11:49, 21:59].min() > 250 > image[8, 21:59].max()


@pytest.mark.parametrize(
    ("cases", "frames", "shown"),
    [
        (0, 0, [0, 0, 120]),
        (10, 0, [90, 0, 30]),
        (1, 0, [20, 0, 100]),
        (0, 50, [0, 90, 30]),
        (10, 50, [90, 30, 0]),
    ],
)
def test_half_of_an_epoch_is_of_the_new_camera(cases, frames, shown):
    images, cases, frames = (
        [sample_of(name=f"{kind}{n}") for n in range(count)]
        for kind, count in (("i", 1000), ("c", cases), ("f", frames))
    )
    epoch = with_new_camera(images, cases, frames, Restyler([]), 240, np.random.default_rng(0))
    new = [one.sample.name[0] for one in epoch if one.is_new]
    assert len(epoch) == 240 and [*map(new.count, "cfi")] == shown
    assert sum(bool(one.restyler) for one in epoch) == shown[-1]


def test_fused_views_average_a_box_and_doubt_one_that_a_single_view_has():
    views = [
        np.array([[0, 0, 10, 10, 0.9, 0], [50, 50, 60, 60, 0.6, 0]]),
        np.array([[2, 0, 12, 10, 0.3, 0], [0, 0, 10, 10, 0.3, 1]]),
        np.empty((0, 6)),
    ]
    expected = [[0.5, 0, 10.5, 10, 0.4, 0], [50, 50, 60, 60, 0.2, 0], [0, 0, 10, 10, 0.1, 1]]
    assert fuse(views) == pytest.approx(np.array(expected))
    assert fuse(views[2:]).shape == (0, 6)


@pytest.mark.parametrize(
    ("parent", "child", "old_camera", "has_collapsed"),
    [
        pytest.param(60, 50, 70, False, id="about as many"),
        pytest.param(60, 15, 70, True, id="a class fades"),
        pytest.param(60, 400, 70, True, id="boxes everywhere"),
        pytest.param(3, 90, 70, False, id="the parent was nearly blind"),
        pytest.param(500, 60, 70, False, id="the parent saw things"),
        pytest.param(6, 0, 5, False, id="too few to tell"),
    ],
)
def test_a_collapse_is_far_fewer_or_far_more_boxes(parent, child, old_camera, has_collapsed):
    said = collapse({"nut": parent}, {"nut": child}, {"nut": old_camera})
    assert (said is not None) == has_collapsed
