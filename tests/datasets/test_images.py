import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps
from PIL.PngImagePlugin import PngInfo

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


@pytest.mark.parametrize("name", ["a.avif", "a.jp2", "a.mpo"])
def test_rarer_formats(tmp_path, name):
    second = {"save_all": True, "append_images": [picture(1)]} if name == "a.mpo" else {}
    picture().save(tmp_path / name, quality=99, subsampling="4:4:4", **second)
    dataset = read(tmp_path)
    assert_shows(dataset.samples[0], picture())
    assert codes(dataset) == []


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("ending", [b"", b"\xff\xd9 and a trailer"])
def test_a_jpeg_with_every_pixel_needs_no_end_marker(tmp_path, progressive, ending):
    picture().save(tmp_path / "a.jpg", progressive=progressive)
    (tmp_path / "b.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:-2] + ending)
    whole, open_ended = read(tmp_path).samples
    assert np.array_equal(whole.read_image(), open_ended.read_image())


GREY = np.tile(np.arange(0, 250, 25, dtype=np.uint8), (8, 1))


@pytest.mark.parametrize(
    ("name", "pages", "severity", "cause"),
    [
        ("a.png", [GREY.astype(np.uint16) * 16], "warning", "leaves levels 0 to 14"),
        ("a.png", [np.dstack([GREY.astype(np.uint16) * 4] * 3)], "warning", "levels 0 to 3"),
        ("a.tif", [np.dstack([GREY.astype(np.uint16) * 4] * 3)], "warning", "16-bit"),
        ("a.tif", [GREY] * 5, "warning", "5 pages"),
        ("a.png", [np.dstack([GREY] * 4)], "warning", "alpha channel"),
        ("a.tif", [GREY.astype(np.float32)], "error", "floats"),
        ("a.tif", [np.dstack([GREY.astype(np.float32)] * 3)], "error", "floats"),
        ("a.tif", [GREY.astype(np.int16)], "error", "signed"),
    ],
)
def test_a_lossy_conversion_is_reported(tmp_path, name, pages, severity, cause):
    cv2.imwritemulti(str(tmp_path / name), pages)
    (problem,) = read(tmp_path).problems
    assert problem.severity == severity
    assert cause in problem.cause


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
        ("a.jpg", lambda content: content[:-9], "cut off"),
        ("a.jpg", lambda content: b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        ("a.jpg", lambda content: b"\0\0\0\x18ftypheic" + bytes(50), "is HEIC"),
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


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_an_orientation_in_xmp_alone_turns_nothing(tmp_path, suffix):
    xmp, text, exif = b'<rdf:Description tiff:Orientation="6"/>', PngInfo(), Image.Exif()
    text.add_itxt("XML:com.adobe.xmp", xmp.decode())
    exif[700 if suffix == "tif" else 271] = xmp if suffix == "tif" else "a camera"
    picture().save(tmp_path / f"a.{suffix}", xmp=xmp, pnginfo=text, exif=exif)
    picture().save(tmp_path / f"b.{suffix}")
    marked, plain = read(tmp_path).samples
    assert (marked.height, marked.width) == marked.read_image().shape[:2] == (50, 100)
    assert marked.appearance == plain.appearance
