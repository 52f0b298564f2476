import json
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

from probe_assets import Monitor, run_drift
from probe_assets.datasets.writing import LabelledImage, write_yolo
from probe_assets.demo.scenes import SIZE, render_dataset, render_scene
from probe_assets.drift.prelabels import prelabelled_frames
from probe_assets.drift.result import DriftResult
from probe_assets.storage.results import load_result
from tests.drift.scenery import HEIGHT, NAMES, WIDTH, detect, greyer, images, scene
from tests.support import REPOSITORY, STARTER, fingerprint, run, visit

MODEL = "tests.released.blocks:make_detector"


def png(image):
    return cv2.imencode(".png", image)[1].tobytes()


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    scenes = {f"{seed}.png": scene(seed) for seed in range(24)}
    labelled = [
        LabelledImage(name, png(image), HEIGHT, WIDTH, truth, "test")
        for name, (image, truth) in scenes.items()
    ]
    return write_yolo(tmp_path_factory.mktemp("data"), labelled, NAMES)


@pytest.fixture(scope="module")
def drifted(data, tmp_path_factory):
    """Two cameras' folders, whose frames have the same names."""
    folder = tmp_path_factory.mktemp("drifted")
    for row, image in enumerate(images(range(100, 120), lambda one: greyer(one) // 2 + 55)):
        (camera := folder / "frames" / f"<b>{row % 2}").mkdir(parents=True, exist_ok=True)
        (camera / f"{row // 2 * 100}.png").write_bytes(png(image))
    before = fingerprint(folder / "frames")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(REPOSITORY)
        summary = run_drift(MODEL, data, folder / "frames", out=folder / "out", label=12)
    assert fingerprint(folder / "frames") == before
    return folder, summary


def test_the_summary_keeps_the_contract(drifted):
    folder, summary = drifted
    assert summary == json.loads((folder / "out/summary.json").read_text())
    assert summary["drifted"] is True and set(summary["by_class"]) == {"red", "blue"}
    assert summary["causes"][0].keys() >= {"name", "amount", "unit", "description"}
    assert summary["causes"][0]["name"] == "haze"
    assert [one["held_out"] for one in summary["to_label"]] == [False] * 12 + [True] * 8
    frames = pd.read_parquet(folder / "out/frames.parquet")
    assert len(frames) == 20 and frames["risk"].is_monotonic_decreasing


def test_the_envelope_is_where_the_detector_gives_way(drifted):
    """It sees a tint of 12 levels anywhere as an object, and a cast of 11% gives grey as much."""
    envelope = drifted[1]["envelope"]
    assert 0.03 <= envelope["colour_cast"][1] <= 0.13
    assert envelope["scale"][0] < 0.8 and envelope["exposure"][0] <= -1


def test_the_frames_to_label_are_untouched_and_have_the_models_boxes(drifted):
    folder, _ = drifted
    chosen = prelabelled_frames(folder / "out", load_result(folder / "out", DriftResult))
    assert len({one.path for one in chosen}) == 20
    for one in chosen:
        assert one.path.read_bytes() == (folder / "frames" / one.image).read_bytes()
        found = detect([cv2.imread(str(one.path))])[0]
        assert sorted(one.detections.tolist()) == found[found[:, 4] >= 0.25].tolist()


def test_the_frames_to_label_pass_the_check_as_they_are_exported(drifted, probe, tmp_path):
    assert (
        probe("export", drifted[0] / "out", "--format", "yolo", "--out", tmp_path / "out")[0] == 0
    )
    status, out, _ = probe("check", tmp_path / "out", "--json")
    assert (status, "same_split" in out) == (0, False)


def test_the_first_screen_answers_the_four_questions(drifted, page):
    assert visit(page, drifted[0] / "out/report.html") == []
    header = page.locator("header")
    assert header.bounding_box()["height"] < 800
    for answer in ("Drifted", "Less reliable", "a veil of haze", "Suspect boxes", "probe export"):
        assert answer in header.inner_text()
    assert "<b>0/" in page.locator("main").text_content()


def test_one_blank_frame_exits_0_and_says_what_is_missing(data, probe, monkeypatch, tmp_path):
    (tmp_path / "frames").mkdir()
    (tmp_path / "frames/blank.png").write_bytes(png(np.zeros((50, 70, 3), np.uint8)))
    monkeypatch.chdir(REPOSITORY)
    status, out, _ = probe(
        "drift", MODEL, data, tmp_path / "frames", "--out", tmp_path / "o", "--json"
    )
    summary = json.loads(out)
    assert (status, summary["drifted"], summary["causes"]) == (0, None, [])
    assert "detects nothing in the frames. The frames show only 1 scene" in summary["headline"][0]


def test_a_folder_with_no_frames_is_refused(data, probe):
    Path("empty").mkdir()
    status, _, error = probe("drift", STARTER, data, "empty", "--out", "out")
    assert status == 2 and "empty" in error and not Path("out").exists()


@pytest.mark.filterwarnings("ignore:The monitor's reference")
def test_the_manuals_monitor_sees_a_new_lamp_in_a_video(yolo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yolo(shutil.copy(STARTER, "best.pt")).export(format="onnx", nms=True, simplify=False)
    data = render_dataset(tmp_path / "data", {"test": 20}, holders=True, seed=3)
    summary = run_drift("best.onnx", data, out="drifted")
    assert summary["drifted"] is None and Monitor.load("drifted").state["frames"] == 0

    video = cv2.VideoWriter("line.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, (SIZE, SIZE))
    for number in range(20):
        image, _ = render_scene(np.random.default_rng(number), holders=True, new_camera=number >= 6)
        for _ in range(2):
            video.write(image)
    video.release()
    example = REPOSITORY / "docs/examples/monitor_video.py"
    printed = run(sys.executable, example, "best.onnx", "line.avi", "drifted/monitor.json").stdout
    assert 12 < int(printed.removeprefix("Drift at frame ").partition(":")[0]) <= 40
    assert "'unusable_frames': 0" in printed and any(Path("worth-labelling").iterdir())
