import shutil
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest

from probe_assets import ProbeError
from probe_assets.core import limits
from probe_assets.core.progress import Progress
from probe_assets.datasets.frames import read_frames
from tests.datasets.building import PICTURE, build, codes, picture, read


def record(path, frames, codec="mp4v"):
    """Each frame spells its number in twelve black or white stripes."""
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 25, (96, 32))
    for number in range(frames):
        stripes = np.repeat(number >> np.arange(12) & 1, 8).astype(np.uint8) * 255
        video.write(np.broadcast_to(stripes[None, :, None], (32, 96, 3)).copy())
    video.release()
    return path


def number_shown(sample):
    return int((sample.read_image()[16, 4::8, 0] > 127) @ (1 << np.arange(12)))


@pytest.mark.parametrize(
    ("name", "codec", "frames", "expected"),
    [
        ("short.avi", "MJPG", 3, [0, 1, 2]),
        ("played 100%d.MP4", "mp4v", 41, [0, 10, 20, 30, 40]),
        ("sought.mp4", "mp4v", 1201, [0, 300, 600, 900, 1200]),
    ],
)
def test_a_video_gives_evenly_spaced_frames(name, codec, frames, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "VIDEO_FRAMES", 5)
    path = record(tmp_path / f"clip{name[-4:].lower()}", frames, codec).rename(tmp_path / name)
    dataset = read(path)
    assert (dataset.format, dataset.names) == ("video", {})
    assert [sample.name for sample in dataset.samples] == [f"frame-{n:06}.png" for n in expected]
    assert [number_shown(sample) for sample in dataset.samples] == expected
    assert codes(dataset) == ["sampled_video"] * (frames > 5)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["raw.h264", "interlaced.MTS"])
@pytest.mark.parametrize("suffix", [None, ".bin"])
def test_a_video_is_known_by_its_content(tmp_path, name, suffix):
    """Nine frames as `record` draws them, encoded by FFmpeg's libx264, which OpenCV lacks."""
    video = Path(__file__).with_name("videos") / name
    dataset = read(shutil.copy(video, (tmp_path / name).with_suffix(suffix or video.suffix)))
    assert ([*map(number_shown, dataset.samples)], codes(dataset)) == ([*range(9)], [])


def test_a_gif_is_a_video(tmp_path):
    picture().save(tmp_path / "a.gif", save_all=True, append_images=[picture(1), picture(2)])
    assert len(read(tmp_path / "a.gif").samples) == 3


@pytest.mark.parametrize("factor", [0.5, 30])
def test_frames_are_counted_as_they_decode(tmp_path, factor):
    """Matroska states a length in milliseconds, from which OpenCV guesses a count."""
    content = record(tmp_path / "a.mkv", 60).read_bytes()
    wrong = content.replace(struct.pack(">d", 2400), struct.pack(">d", 2400 * factor))
    (tmp_path / "a.mkv").write_bytes(wrong)
    assert cv2.VideoCapture(tmp_path / "a.mkv").get(cv2.CAP_PROP_FRAME_COUNT) == 60 * factor
    dataset = read(tmp_path / "a.mkv")
    assert ([*map(number_shown, dataset.samples)], codes(dataset)) == ([*range(60)], [])


def test_frames_are_sampled_evenly_and_their_labels_are_not_read(tmp_path):
    files = {f"day/{n}.png": PICTURE for n in range(9)} | {"day/0.txt": "7 nonsense"}
    frames = read_frames(build(tmp_path, files), Progress(), most=3)
    assert [sample.name for sample in frames.samples] == ["day/0.png", "day/4.png", "day/8.png"]
    assert codes(frames) == ["sampled_frames"]


def test_frames_keep_their_ids_when_the_video_is_renamed(tmp_path):
    first = record(tmp_path / "a.mp4", 4)
    paths = first, shutil.copy(first, tmp_path / "b.mp4"), record(tmp_path / "c.mp4", 5)
    ids, same, other = ([sample.sha256 for sample in read(path).samples] for path in paths)
    assert ids == same
    assert len({*ids, *other}) == 9


def test_a_file_that_is_no_video_is_refused(tmp_path):
    (tmp_path / "clip.mp4").write_bytes(b"not a video")
    with pytest.raises(ProbeError, match=r"clip\.mp4: is not a video"):
        read(tmp_path / "clip.mp4")
