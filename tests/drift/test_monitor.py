import errno
import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from probe_assets import Monitor, ProbeError
from probe_assets.core.progress import Progress
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.frames import read_frames
from probe_assets.drift.measures import LOOKS
from probe_assets.drift.sequential import SequentialTest
from tests.drift.scenery import (
    MODEL,
    blurred,
    detect,
    greyer,
    images,
    predictions,
    scene,
)
from tests.support import run

pytestmark = pytest.mark.filterwarnings("ignore:The monitor's reference")


@pytest.fixture(scope="module")
def profile(reference, tmp_path_factory):
    made = reference.profile(MODEL, Thresholds())
    made = replace(made, explainer=replace(made.explainer, envelope={"defocus": (0, 0.5)}))
    (path := tmp_path_factory.mktemp("drift") / "monitor.json").write_text(made.to_json())
    return path


def watch(monitor, frames):
    return [monitor.update(frame, detect([frame])[0]) for frame in frames]


def test_it_runs_on_numpy_and_opencv_alone(profile):
    script = f"""
import sys, cv2, numpy
before = set(sys.modules)
from probe_assets import Monitor
monitor = Monitor.load({str(profile)!r})
for level in range(0, 250, 25):
    status = monitor.update(numpy.full((96, 128, 3), level, "uint8"), [])
assert status.drifted and not monitor.state["unusable_frames"]
print(*{{name.partition(".")[0] for name in set(sys.modules) - before}} - sys.stdlib_module_names)
"""
    assert set(run(sys.executable, "-c", script).stdout.split()) <= {"probe_assets", "numpy", "cv2"}


def test_it_names_a_blur_and_is_quiet_again_once_the_lens_is_mended(profile):
    monitor = Monitor.load(profile.parent)
    assert not any(status.drifted for status in watch(monitor, images(range(100, 160))))
    status = watch(monitor, images(range(200, 230), blurred))[-1]
    assert status.drifted and status.outside_envelope
    assert (status.causes[0].name, status.causes[0].amount) == ("defocus", pytest.approx(1.2, 0.25))
    assert not watch(monitor, images(range(300, 340)))[-1].drifted
    state = json.loads(json.dumps(monitor.state))
    assert (state["frames"], state["alarms"], state["causes"]) == (130, 1, "")


def test_a_camera_that_shows_one_scene_is_watched_too(profile):
    monitor, image = Monitor.load(profile, frames_between_false_alarms=1000), scene(100)[0]
    assert not any(status.drifted for status in watch(monitor, [image] * 200))
    assert watch(monitor, [blurred(image)] * 60)[-1].causes[0].name == "defocus"
    assert not watch(monitor, [image] * 200)[-1].drifted


@pytest.mark.parametrize("run_length", [1, 20, 500])
def test_runs_of_nearly_equal_frames_keep_the_promise(reference, run_length):
    rng, values = np.random.default_rng(0), reference.measure(predictions(images(range(100, 200))))
    stream = np.repeat(rng.choice(values, 4000 // run_length), run_length, axis=0)
    stream += 0.1 * np.nanstd(values, axis=0) * rng.normal(size=stream.shape)
    test, alarmed = SequentialTest(reference.calibration(), 2000), [False]
    for row in stream:
        test.update(row)
        alarmed.append(test.is_alarmed)
    assert (np.diff(np.array(alarmed, int)) > 0).sum() <= 2


@pytest.mark.parametrize("change", [-0.5, 0.5])
def test_live_frames_may_lack_the_jpeg_blocks_of_the_reference(reference, change):
    test = SequentialTest(reference.calibration(), 10_000)
    for row in reference.values:
        test.update(row + change * (np.arange(len(row)) == [*LOOKS].index("blocks")))
    assert test.is_alarmed is (change > 0)


def test_one_odd_frame_is_doubtful_and_raises_no_alarm(profile):
    statuses = watch(
        Monitor.load(profile), [*images([100]), *images([101], blurred), *images([102])]
    )
    assert statuses[1].doubtful and not any(status.drifted for status in statuses)


def test_about_one_scene_in_twenty_is_marked_even_after_a_shift(profile):
    statuses = watch(Monitor.load(profile), images(range(100, 400), greyer))
    assert 0.02 <= np.mean([status.doubtful for status in statuses[100:]]) <= 0.08


def test_low_confidence_marks_a_frame_and_faint_boxes_do_not_count(profile):
    monitor, image = Monitor.load(profile), scene(0)[0]

    def is_doubtful(confidence):
        return monitor.update(image, [[9, 9, 27, 27, confidence, 0]] * 3).doubtful

    assert [*map(is_doubtful, (0.95, 0.3, 0.1))] == [False, True, False]


@pytest.mark.parametrize(
    ("frame", "detections"),
    [
        (None, []),
        (np.zeros((0, 0, 3), np.uint8), []),
        (np.zeros((9, 9, 3), np.float32), []),
        (np.zeros((9, 9, 2), np.uint8), []),
        (scene(0)[0], [[1, 2, 3]]),
        (scene(0)[0], [[0, 0, 9, 9, np.nan, 0]]),
        (scene(0)[0], [[0, 0, 9, 9, 0.9, 7]]),
        (scene(0)[0], "boxes"),
    ],
)
def test_an_unusable_frame_is_doubtful_and_counted(profile, frame, detections):
    monitor = Monitor.load(profile)
    assert monitor.update(frame, detections).doubtful
    assert monitor.state["unusable_frames"] == 1 and monitor.state["last_error"]


def test_grey_and_bgra_frames_are_taken_and_the_callers_boxes_stay(profile):
    monitor, image = Monitor.load(profile), scene(0)[0]
    (boxes := detect([image])[0]).setflags(write=False)
    for frame in (image[..., 0], np.dstack([image, image[..., :1]]), image[:, ::-1]):
        monitor.update(frame, boxes)
    monitor.update(image, None)
    assert monitor.state["unusable_frames"] == 0


def test_the_folder_stays_bounded_across_runs_and_keeps_other_files(profile, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    doubts = []
    for first in (100, 200):
        monitor = Monitor.load(profile, keep_in=tmp_path, keep_most=4)
        doubts += [one.doubt for one in watch(monitor, images(range(first, first + 20), greyer))]
    kept = [
        float(one.path.stem.split("-")[-1]) for one in read_frames(tmp_path, Progress()).samples
    ]
    assert len(kept) == 4 and min(kept) > np.median(doubts)
    assert len([*tmp_path.iterdir()]) == 5


def test_a_full_disk_does_not_stop_the_watch(profile, tmp_path, monkeypatch):
    def fill(path, _):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    monitor = Monitor.load(profile, keep_in=tmp_path)
    assert watch(monitor, images(range(100, 120), blurred))[-1].drifted
    assert monitor.state["failed_writes"] and "No space" in monitor.state["last_error"]
    assert [*tmp_path.iterdir()] == []


def test_it_says_when_the_reference_cannot_support_the_promise(profile):
    with pytest.warns(UserWarning, match="has 40 scenes.*hold out 99 scenes"):
        assert Monitor.load(profile).state["reference_too_small"]
    assert not Monitor.load(profile, frames_between_false_alarms=1000).state["reference_too_small"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "cannot be read"), ("[", "not a monitor"), ('{"monitor_format": 99}', "later release")],
)
def test_a_wrong_file_is_named(tmp_path, content, cause):
    if content:
        (tmp_path / "monitor.json").write_text(content)
    with pytest.raises(ProbeError, match=cause):
        Monitor.load(tmp_path)
