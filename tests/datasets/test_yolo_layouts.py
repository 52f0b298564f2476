import pytest

from probe_assets import ProbeError
from tests.datasets.building import BOX, BOX_IN_PIXELS, PICTURE, assert_boxes, build, codes, read
from tests.support import fingerprint

NAMES = "names: [nut, bolt]\n"
PLAIN = "train: train/images\nval: valid/images\n"
FILES = {
    "train/images/a.jpg": PICTURE,
    "train/labels/a.txt": BOX,
    "valid/images/b.jpg": PICTURE,
    "valid/labels/b.txt": BOX,
}
LISTS = {"t.txt": "./train/images/a.jpg\n\n", "v.txt": "D:\\old\\valid\\images\\b.jpg\r\n"}


def assert_is_the_clean_dataset(dataset):
    assert dataset.names == {0: "nut", 1: "bolt"}
    assert [(sample.name, sample.split) for sample in dataset.samples] == [
        ("train/images/a.jpg", "train"),
        ("valid/images/b.jpg", "val"),
    ]
    for sample in dataset.samples:
        assert_boxes(sample, BOX_IN_PIXELS)
    assert codes(dataset) == []


@pytest.mark.parametrize(
    "description",
    [
        PLAIN + NAMES,
        "train: ../train/images\nval: ../valid/images\n" + NAMES,
        "path: ../set\n" + PLAIN + NAMES,
        "path: ../datasets/gone\n" + PLAIN + NAMES,
        "path: /content/drive/set\n" + PLAIN + NAMES,
        "path: C:\\Users\\x\\set\ntrain: train\\images\nval: valid\\images\n" + NAMES,
        "train: /old/set/train/images\nval: C:/old/set/valid/images/\n" + NAMES,
        "train: train\nvalid: valid\ntest:\n" + NAMES,
        "train: train/images\nval: val/images\n" + NAMES,
        "train: t.txt\nval: v.txt\n" + NAMES,
        "train: [t.txt]\nval:\n  - valid/images\n" + NAMES,
        NAMES,
        PLAIN + "nc: 2\nnames: {1: bolt, 0: nut}",
        PLAIN + "names:\n  '0': nut\n  \"1\": bolt",
        (PLAIN + NAMES).replace("\n", "\r\n").encode("utf-8-sig"),
        (PLAIN + NAMES).encode("utf-16"),
    ],
)
@pytest.mark.parametrize("given", ["data.yaml", "."])
def test_ways_to_describe_one_dataset(tmp_path, description, given):
    root = build(tmp_path / "set", FILES | LISTS | {"data.yaml": description})
    assert_is_the_clean_dataset(read(root / given))


def test_litter_is_passed_over_nothing_is_written_and_no_download_is_run(tmp_path):
    litter = [
        ".DS_Store",
        "train/images/._a.jpg",
        "train/images/Thumbs.db",
        "train/labels/._a.txt",
        "__MACOSX/train/images/a.jpg",
        "train/images/.ipynb_checkpoints/a.jpg",
        "train/labels.cache",
    ]
    download = f"download: |\n  open({str(tmp_path / 'ran')!r}, 'w')\n"
    build(
        tmp_path, FILES | dict.fromkeys(litter, b"\0\1") | {"data.yaml": PLAIN + NAMES + download}
    )
    before = fingerprint(tmp_path)
    assert_is_the_clean_dataset(read(tmp_path))
    assert fingerprint(tmp_path) == before


def test_names_stay_as_typed_and_gaps_are_never_renumbered(tmp_path):
    files = {
        "a.png": PICTURE,
        "a.txt": "7" + BOX[1:],
        "data.yaml": "names: {0: no, 3: 007, 7: null}",
    }
    dataset = read(build(tmp_path, files))
    assert dataset.names == {0: "no", 3: "007", 7: "null"}
    assert dataset.boxes_per_class() == {"no": 0, "007": 0, "null": 1}


@pytest.mark.parametrize(
    ("image", "label", "others", "split"),
    [
        ("a.png", "a.txt", {"classes.txt": "nut\nbolt\n"}, None),
        ("images/a.png", "labels/a.txt", {"labels/classes.txt": "nut\r\nbolt"}, None),
        ("images/val/a.png", "labels/val/a.TXT", {"classes.txt": "nut\nbolt"}, "val"),
        (
            "obj_train_data/a.png",
            "obj_train_data/a.txt",
            {
                "obj.names": "nut\nbolt",
                "obj.data": "classes = 2",
                "train.txt": "data/obj_train_data/a.png",
            },
            "train",
        ),
    ],
)
def test_folders_without_a_yaml(tmp_path, image, label, others, split):
    dataset = read(build(tmp_path, {image: PICTURE, label: BOX} | others))
    assert [(sample.name, sample.split) for sample in dataset.samples] == [(image, split)]
    assert (dataset.boxes_per_class(), codes(dataset)) == ({"nut": 0, "bolt": 1}, [])


@pytest.mark.parametrize(
    ("changes", "code", "severity"),
    [
        ({"train/images/c.jpg": PICTURE}, "no_label", "warning"),
        ({"train/labels/c.txt": BOX}, "unused_label", "warning"),
        ({"train/images/c.heic": b"x"}, "unsupported_image", "warning"),
        (
            {"data.yaml": "train: t.txt\n" + NAMES, "train/images/c.jpg": PICTURE} | LISTS,
            "unlisted_image",
            "warning",
        ),
        ({"data.yaml": NAMES, "more/c.jpg": PICTURE, "more/c.txt": ""}, "no_split", "warning"),
        ({"train/images/a.png": PICTURE}, "shared_label", "error"),
        ({"data.yaml": PLAIN + "test: test/images\n" + NAMES}, "missing_split", "warning"),
        ({"data.yaml": "train: train/images\nval: gone\n" + NAMES}, "missing_split", "error"),
        (
            {"data.yaml": "train: train/images\nval: train/images\n" + NAMES},
            "same_split",
            "warning",
        ),
        (
            {"data.yaml": "train: t.txt\n" + NAMES, "t.txt": "a.jpg\nz.jpg"},
            "missing_image",
            "error",
        ),
    ],
)
def test_nothing_is_dropped_silently(tmp_path, changes, code, severity):
    dataset = read(build(tmp_path, FILES | {"data.yaml": PLAIN + NAMES} | changes))
    assert [(problem.code, problem.severity) for problem in dataset.problems] == [(code, severity)]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"set/data.yaml": PLAIN}, "`names` is missing"),
        ({"set/data.yaml": PLAIN + NAMES + "nc: 3"}, "`nc` is 3"),
        ({"set/data.yaml": PLAIN + "names: [nut, Nut]"}, "two classes are called"),
        (
            {"set/data.yaml": "train: ../train/images\n" + NAMES, "train/images/z.jpg": PICTURE},
            "could be",
        ),
        ({"set/a.yaml": NAMES, "set/b.yaml": NAMES}, "holds both"),
        (
            {"set/classes.txt": "a\nb", "set/x.xml": "<annotation></annotation>"},
            "more than one format",
        ),
    ],
)
def test_ambiguous_descriptions_are_refused(tmp_path, files, message):
    build(tmp_path / "set", FILES)
    with pytest.raises(ProbeError, match=message):
        read(build(tmp_path, files) / "set")
