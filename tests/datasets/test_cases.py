"""Reading field cases, and fitting them and appended images into a dataset."""

import shutil
from unittest import mock

import pytest

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.datasets.cases import read_cases
from probe_assets.datasets.snapshot import read_snapshot
from probe_assets.execution.context import Context
from probe_assets.settings.project import DatasetSettings
from probe_assets.settings.root import Settings
from probe_assets.training.mixture import case_repeats
from probe_assets.training.training_set import training_set
from probe_assets.workflows.snapshot import snapshot
from tests.datasets.building import (
    BOX,
    BOX_IN_PIXELS,
    PICTURE,
    assert_boxes,
    build,
    coco_of,
    read,
    voc_of,
)

YOLO = {"classes.txt": "bolt\n", "a.png": PICTURE, "a.txt": "0" + BOX[1:]}
"""Its bolt is class 0, and the dataset's is class 1."""


@pytest.fixture
def data(tmp_path):
    files = {"data.yaml": "train: train\nval: val\ntest: test\nnames: [nut, bolt]"}
    for name in ("train/1", "train/2", "train/3", "val/4", "test/5"):
        files |= {f"{name}.png": PICTURE, f"{name}.txt": BOX}
    groups = {"groups.csv": "image,group\n1.png,desk\n2.png,desk\n"}
    return build(tmp_path / "data", files | groups)


def cases_in(data, *folders):
    return read_cases(folders, read(data), Progress())


def copied(image, folder, **more):
    build(folder, YOLO | more)
    shutil.copy(image, folder / "a.png")
    return folder


@pytest.mark.parametrize(
    "files",
    [YOLO, {"a.png": PICTURE, "a.xml": voc_of()}, {"a.png": PICTURE, "b.json": coco_of("a.png")}],
    ids=["yolo", "voc", "coco"],
)
def test_cases_in_any_format_take_the_datasets_class_ids(data, tmp_path, files):
    (case,) = cases_in(data, build(tmp_path / "field", files)).members
    assert_boxes(case.sample, BOX_IN_PIXELS)
    assert (case.note, case.held_out) == ("", False)


@pytest.mark.parametrize(
    "sheet",
    [
        'image,note,held_out\na.png,"café, at night",yes\n',
        "\ufeffImage;Held out;Notes\r\nA.PNG;TRUE;café, at night\r\n;;\r\n",
        "image\tnote\theld-out\n.\\a.png\tcafé, at night\tx\n".encode("utf-16"),
    ],
)
def test_notes_and_marks_are_read_as_a_spreadsheet_saves_them(data, tmp_path, sheet):
    (case,) = cases_in(data, build(tmp_path / "field", YOLO | {"Cases (1).csv": sheet})).members
    assert (case.note, case.held_out) == ("café, at night", True)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"classes.txt": "bolts\n"}, "has the class 'bolts', but the dataset has nut, bolt"),
        ({"cases.xlsx": b"PK"}, "is named like cases.csv"),
        ({"b.png": PICTURE}, "has no label file"),
        ({"cases.csv": "image,note\nb.png,dark\n"}, "'b.png' names none of the images"),
        ({"cases.csv": "image,held_out\na.png,perhaps\n"}, "is 'perhaps' for a.png"),
        ({"cases.csv": "file,remark\na.png,dark\n"}, "has no row under `image`"),
    ],
)
def test_no_case_is_guessed_at(data, tmp_path, files, message):
    with pytest.raises(ProbeError, match=message):
        cases_in(data, build(tmp_path / "field", YOLO | files))


def test_a_misspelt_title_does_not_pass_in_silence(data, tmp_path):
    sheet, progress = {"cases.csv": "image,note,held back\na.png,dark,yes\n"}, mock.Mock()
    read_cases([build(tmp_path / "field", YOLO | sheet)], read(data), progress)
    assert "has no `held_out` column" in progress.note.call_args.args[0]


def test_a_photograph_of_nothing_is_a_case(data, tmp_path):
    (case,) = cases_in(data, build(tmp_path / "field", YOLO | {"a.txt": ""})).members
    assert len(case.sample.truth) == 0


def test_a_picture_replaces_itself_but_a_namesake_does_not(data, tmp_path):
    first = build(tmp_path / "first", YOLO | {"cases.csv": "image,note\na.png,dark\n"})
    mended = build(tmp_path / "mended", YOLO | {"a.txt": ""})
    cases = cases_in(data, first, mended, copied(data / "val/4.png", tmp_path / "other"))
    found = [(case.sample.name, case.note, len(case.sample.truth)) for case in cases.members]
    assert found == [("a.png", "dark", 0), ("other/a.png", "", 1)]


def test_nothing_is_learnt_from_a_held_out_case_or_its_group(data, tmp_path):
    sheet = {"cases.csv": "image,held_out\na.png,yes\n"}
    held_out = copied(data / "train/1.png", tmp_path / "held", **sheet)
    mate = copied(data / "train/2.png", tmp_path / "mate")
    cases = cases_in(data, held_out, mate, build(tmp_path / "new", YOLO))
    learnt = training_set(read(data), cases, validates=False)
    assert [sample.name for sample in learnt.images] == ["train/3.png"]
    assert [sample.name for sample in learnt.cases] == ["new/a.png"]


@pytest.mark.parametrize(("images", "cases", "repeats"), [(450, 10, 9), (9000, 1, 20), (50, 80, 1)])
def test_a_handful_of_cases_is_repeated_and_a_crowd_is_not(images, cases, repeats):
    assert case_repeats(images, cases, share=0.2) == repeats


@pytest.fixture
def append(data, tmp_path):
    def call(new):
        context, first = Context(Settings()), tmp_path / "d1"
        snapshot(DatasetSettings(source=str(data), follows="none"), first, context)
        entry = DatasetSettings(source=str(new), follows="d1", appends=True)
        snapshot(entry, tmp_path / "d2", context, first)
        assert str(tmp_path) not in (tmp_path / "d2/summary.json").read_text()
        return {sample.name: sample for sample in read_snapshot(tmp_path / "d2").samples}

    return call


def test_appended_images_join_the_earlier_ones_which_stay_as_they_were(data, append, tmp_path):
    samples = append(build(tmp_path / "new", YOLO))
    added = samples.pop("appended-d2/a.png")
    assert_boxes(added, BOX_IN_PIXELS)
    assert added.split == "train"
    before = {s.name: (s.read_bytes(), s.split, s.group) for s in read(data).samples}
    assert {name: (s.read_bytes(), s.split, s.group) for name, s in samples.items()} == before


def test_a_known_picture_brings_its_labels_and_keeps_its_split(data, append, tmp_path):
    samples = append(copied(data / "test/5.png", tmp_path / "new", **{"a.txt": "0 .5 .5 1 1"}))
    assert (len(samples), samples["test/5.png"].split) == (5, "test")
    assert_boxes(samples["test/5.png"], [0, 0, 100, 50, 1])


def test_appended_images_keep_a_split_of_their_own(append, tmp_path):
    files = {
        "data.yaml": "test: test\nnames: [nut, bolt]",
        "test/a.png": PICTURE,
        "test/a.txt": BOX,
    }
    assert append(build(tmp_path / "new", files))["appended-d2/test/a.png"].split == "test"


def test_a_new_class_is_taken_only_beside_the_old_ones(append, tmp_path):
    with pytest.raises(ProbeError, match="has the class 'washer'"):
        append(build(tmp_path / "new", YOLO | {"classes.txt": "washer\n"}))
    samples = append(build(tmp_path / "new", {"classes.txt": "washer\nbolt\nnut\n"}))
    assert_boxes(samples["appended-d2/a.png"], [*BOX_IN_PIXELS[:4], 2])


def test_the_sheet_of_another_set_is_not_taken(data, tmp_path):
    build(tmp_path / "other", {"cases.csv": "image,held_out\na.png,yes"})
    archive = shutil.make_archive(str(tmp_path / "field"), "zip", build(tmp_path / "field", YOLO))
    assert not cases_in(data, tmp_path / archive).members[0].held_out
