"""Frames and doubted labels go out to a person, and come back as cases or as a snapshot."""

import hashlib
import json
import shutil

import pandas as pd
import pytest

from probe_assets import ProbeError, run_export
from probe_assets.core.progress import Progress
from probe_assets.datasets.cases import read_cases
from probe_assets.datasets.merging import appended
from probe_assets.drift.prelabels import BOX_COLUMNS
from probe_assets.drift.result import DriftResult, FrameToLabel
from probe_assets.storage.records import DataRecord, ModelRecord, Result
from probe_assets.storage.results import writing
from tests.datasets.building import BOX, BOX_IN_PIXELS, PICTURE, assert_boxes, build, read
from tests.support import fingerprint

FORMATS = ["yolo", "coco", "cvat", "label-studio"]
FRAMES = {"é 1.png": False, "test/2.jpg": True, "empty.png": False}


@pytest.fixture
def dataset(tmp_path):
    files = {"classes.txt": "nut\nbolt"}
    for name in ("train/a", "test/b", "test/c"):
        files |= {f"{name}.png": PICTURE, f"{name}.txt": BOX}
    return read(build(tmp_path / "data", files))


@pytest.fixture
def drift(tmp_path):
    """The model saw a bolt on each frame but the last."""
    with writing(tmp_path / "drift", "drift") as writer:
        build(writer.folder, dict.fromkeys(FRAMES, PICTURE))
        writer.table("frames", pd.DataFrame({"image": [*FRAMES], "height": 50, "width": 100}))
        boxes = pd.DataFrame([[10.4, 4.5, 33.3, 51.0, 0.7, 1]] * 2, columns=BOX_COLUMNS)
        writer.table("boxes", boxes.assign(image=[*FRAMES][:2], is_detected=True))
        result = DriftResult(
            model=ModelRecord(name="m", sha256=None, classes=[], preprocessing={}),
            data=DataRecord(name="data", sha256=""),
            classes={0: "nut", 1: "bolt"},
            reference_images=2,
            reference_scenes=2,
            to_label=[
                FrameToLabel(image=name, held_out=held_out, sha256="", risk=1, file=name)
                for name, held_out in FRAMES.items()
            ],
        )
        writer.record(result)
    return tmp_path / "drift"


def submit_predictions(folder):
    """What Label Studio exports when each task is submitted as it was opened."""
    tasks = json.loads((folder / "tasks.json").read_text())
    done = [task | {"annotations": task["annotations"] or task["predictions"]} for task in tasks]
    return build(folder, {"project-1.json": done}) / "project-1.json"


@pytest.mark.parametrize("form", FORMATS)
def test_frames_come_back_whole_with_their_marks(drift, dataset, tmp_path, form):
    summary = run_export(drift, out=(out := tmp_path / "out"), format=form)
    for one in summary["exported"]:
        content = (drift / one["image"]).read_bytes()
        assert (out / one["file"]).read_bytes() == content
        assert one["sha256"] == hashlib.sha256(content).hexdigest()
    if form == "label-studio":
        submit_predictions(out)
    # A tool hands back the images and their boxes, and none of our other files.
    returned = shutil.copytree(out, tmp_path / "back", ignore=shutil.ignore_patterns("summ*", ".*"))
    for folder in (out, returned):
        cases = read_cases([folder], dataset, Progress())
        by_file = {case.sample.name: case for case in cases.members}
        first, second, empty = (by_file[one["file"]] for one in summary["exported"])
        assert [case.held_out for case in (first, second, empty)] == [*FRAMES.values()]
        assert_boxes(first.sample, [10, 4, 33, 50, 1])
        assert (len(empty.sample.truth), cases.untouched) == (0, 3)
    splits = [s.split for s in appended(dataset, read(returned), "new", Progress()).samples[3:]]
    assert sorted(splits) == ["test", "train", "train"]


def test_a_correction_is_counted_and_never_replaced(drift, dataset, tmp_path):
    run_export(drift, out=(out := tmp_path / "out"))
    (out / "labels/mine.md").write_text("my own")
    run_export(drift, out=out)
    (label := min(out.glob("labels/*.txt"))).write_text(BOX)
    assert read_cases([out], dataset, Progress()).untouched == 2
    with pytest.raises(ProbeError, match="--replace"):
        run_export(drift, out=out)
    assert (label.read_text(), (out / "labels/mine.md").read_text()) == (BOX, "my own")


def test_images_that_are_out_for_labelling_outlive_another_export(drift, tmp_path):
    run_export(drift, out=(out := tmp_path / "out"), format="label-studio")
    before = fingerprint(out)
    shutil.copyfile(drift / "é 1.png", drift / "empty.png")
    with pytest.raises(ProbeError, match="went out to be labelled"):
        run_export(drift, out=out, format="label-studio")
    assert fingerprint(out) == before


@pytest.mark.parametrize("form", FORMATS)
def test_mended_labels_replace_the_old_ones_in_their_split(dataset, tmp_path, form):
    class Accuracy(Result):
        kind: str = "accuracy"

    doubted, trusted = dataset.in_split("test")
    rows = [
        (doubted.sha256, "missing", 1, 2, 11, 12, 0.9, None, "nut"),
        (doubted.sha256, "class", *BOX_IN_PIXELS[:4], 0.8, "bolt", "nut"),
        (trusted.sha256, "missing", 1, 2, 11, 12, 0.2, None, "nut"),
    ]
    columns = [
        "image_sha256",
        "kind",
        *BOX_COLUMNS[:4],
        "score",
        "labelled_class",
        "suggested_class",
    ]
    with writing(tmp_path / "accuracy", "accuracy") as writer:
        writer.table("label_doubts", pd.DataFrame(rows, columns=columns))
        writer.record(Accuracy())
    run_export(tmp_path / "accuracy", dataset.root, out=(out := tmp_path / "out"), format=form)
    if form == "label-studio":
        assert "the bolt at x 50, y 25 may be a nut" in (out / "tasks.json").read_text()
    mended = appended(dataset, read(out), "new", Progress())
    assert [(s.name, s.split) for s in mended.samples] == [
        (s.name, s.split) for s in dataset.samples
    ]
    assert_boxes(mended.samples[0], [BOX_IN_PIXELS, [1, 2, 11, 12, 0]])
    assert_boxes(mended.samples[1], BOX_IN_PIXELS)
