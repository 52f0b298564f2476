import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from probe_assets import ProbeError
from probe_assets.core import limits
from probe_assets.datasets.formats.archive import unpacked
from tests.datasets.building import BOX, BOX_IN_PIXELS, PICTURE, assert_boxes, build, read, splits

FILES = {
    "data.yaml": "val: images/val\nnames: [nut, bolt]",
    "images/val/é.png": PICTURE,
    "labels/val/é.txt": BOX,
}


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(("kind", "inside"), [("zip", "."), ("zip", "set"), ("gztar", "set")])
def test_an_archive_is_read_as_its_folder(tmp_path, kind, inside):
    folder = build(tmp_path / "in/set", FILES)
    top = folder if inside == "." else folder.parent
    archive = tmp_path / shutil.make_archive(str(tmp_path / "out/parts"), kind, top, inside)
    (ours,), (theirs,) = read(archive).samples, read(folder).samples
    assert (ours.name, ours.split, ours.read_bytes()) == (theirs.name, "val", theirs.read_bytes())
    assert_boxes(ours, BOX_IN_PIXELS)
    assert list(archive.parent.iterdir()) == [archive]


def test_a_zip_made_on_windows(tmp_path):
    build(tmp_path, FILES)
    members = {name.replace("/", "\\"): (tmp_path / name).read_bytes() for name in FILES}
    assert splits(read(zipped(tmp_path / "x.ZIP", members))) == [("é.png", "val")]


def test_unusable_archives_are_refused(tmp_path, monkeypatch):
    with pytest.raises(ProbeError, match="cannot be unpacked"):
        read(build(tmp_path, {"y.zip": b"PK\x03\x04"}) / "y.zip")
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 10)
    with pytest.raises(ProbeError, match="more than the limit"):
        read(zipped(tmp_path / "z.zip", {"a.txt": "0" * 11}))


@pytest.mark.parametrize(
    ("task", "annotations"),
    [
        ("detect", {"boxes": [[1, 0.5, 0.5, 0.2, 0.4]]}),
        ("segment", {"segments": [[1, 0.4, 0.3, 0.6, 0.3, 0.5, 0.7]]}),
        ("pose", {"pose": [[1, 0.5, 0.5, 0.2, 0.4, 0.1, 0.1]]}),
    ],
)
@pytest.mark.parametrize("given", ["x.ndjson", "."])
def test_ndjson(tmp_path, task, annotations, given):
    lines = [
        {"type": "dataset", "task": task, "path": "set", "class_names": {"0": "nut", "1": "bolt"}},
        {"type": "image", "file": "a.png", "split": "val", "annotations": annotations},
        {"type": "image", "file": "a.png", "split": "train"},
    ]
    files = {f"set/images/{split}/a.png": PICTURE for split in ("train", "val")}
    build(tmp_path, files | {"x.ndjson": "\n".join(map(json.dumps, lines))})
    background, labelled = read(tmp_path / given).samples
    assert (background.name, len(background.truth)) == ("images/train/a.png", 0)
    assert labelled.split == "val"
    assert_boxes(labelled, BOX_IN_PIXELS)


def test_nothing_is_unpacked_outside_the_folder(tmp_path):
    folder = unpacked(zipped(tmp_path / "x.zip", {"../a.txt": "", "..\\b.txt": ""}))
    assert sorted(file.name for file in folder.iterdir()) == ["a.txt", "b.txt"]


def test_sigterm_leaves_nothing_unpacked(tmp_path):
    archive = shutil.make_archive(str(tmp_path / "set"), "zip", build(tmp_path / "set", FILES))
    (scratch := tmp_path / "scratch").mkdir()
    script = (
        "import os, signal; from probe_assets.datasets import reader; "
        "reader.read_listing = lambda *_: os.kill(os.getpid(), signal.SIGTERM); "
        "import runpy; runpy.run_module('probe_assets', run_name='__main__')"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "check", archive], env=os.environ | {"TMPDIR": str(scratch)}
    )
    assert (done.returncode, list(scratch.iterdir())) == (130, [])
