import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from probe_assets import ProbeError
from tests.datasets.building import BOX, PICTURE, build, codes, picture, read


def assert_shows(sample, expected):
    pixels = sample.read_image()
    assert pixels.shape == (sample.height, sample.width, 3)
    assert np.abs(pixels[..., ::-1] - np.asarray(expected.convert("RGB"), int)).mean() < 3


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_is_made_upright(tmp_path, orientation, suffix):
    stored = picture()
    stored.getexif()[274] = orientation
    options = {"jpg": {"quality": 98, "subsampling": 0}, "webp": {"lossless": True}}.get(suffix, {})
    stored.save(tmp_path / f"a.{suffix}", exif=stored.getexif(), **options)
    assert_shows(read(tmp_path).samples[0], ImageOps.exif_transpose(stored))


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("L", "a.jpg"),
        ("LA", "a.png"),
        ("RGBA", "a.png"),
        ("P", "a.png"),
        ("CMYK", "a.jpg"),
        ("RGB", "a.bmp"),
    ],
)
def test_colour_modes(tmp_path, mode, name):
    picture().convert(mode).save(tmp_path / name, quality=98)
    assert_shows(read(tmp_path).samples[0], picture().convert(mode))


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_sixteen_bits_are_scaled_not_clipped(tmp_path, name):
    grey = picture().convert("L")
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(tmp_path / name)
    assert_shows(read(tmp_path).samples[0], grey)


def test_any_name_suffix_case_and_size(tmp_path):
    stems = {"a b.v2": "JPG", "[x] (1)": "Png", "螺丝 винт": "jpeg", "cafe\u0301": "jpg"}
    build(tmp_path, {f"{stem}.{suffix}": PICTURE for stem, suffix in stems.items()})
    picture().resize((30, 300)).save(tmp_path / "tall.png")
    labels = {f"{stem}.txt": BOX for stem in ("a b.v2", "[x] (1)", "螺丝 винт", "caf\xe9", "tall")}
    dataset = read(build(tmp_path, labels | {"classes.txt": "a\nb"}))
    assert (dataset.boxes_per_class()["b"], codes(dataset)) == (5, [])
    assert {sample.read_image().shape[:2] for sample in dataset.samples} == {(50, 100), (300, 30)}


def claiming_to_be_huge(png):
    header = b"IHDR" + struct.pack(">II", 12_000, 12_000) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("a.jpg", lambda content: content[:-400], "cut off"),
        ("a.png", lambda content: content[:-400], "cut off"),
        ("a.jpg", lambda content: b"", "not an image"),
        ("a.png", claiming_to_be_huge, "limit of 120,000,000 pixels"),
    ],
)
@pytest.mark.usefixtures("yolo")  # Importing Ultralytics changes how Pillow opens files.
def test_a_bad_image_is_named(tmp_path, name, spoil, cause):
    path = build(tmp_path, {name: PICTURE}) / name
    path.write_bytes(spoil(path.read_bytes()))
    (problem,) = read(tmp_path).problems
    assert (problem.severity, problem.file) == ("error", str(path))
    assert cause in problem.cause


def test_an_image_that_changes_after_reading_is_not_used(tmp_path):
    (sample,) = read(build(tmp_path, {"a.png": PICTURE})).samples
    picture(1).save(sample.path)
    with pytest.raises(ProbeError, match="has changed"):
        sample.read_image()
