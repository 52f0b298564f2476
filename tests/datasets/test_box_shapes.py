import pytest

from probe_assets import run_check
from tests.datasets.building import PICTURE, build

SLIM, SQUARER, LYING = (10, 30), (15, 30), (30, 10)


def labels(class_id, size, count):
    width, height = size
    return "".join(
        f"{class_id} {0.3 + step / 100} 0.5 {width / 100} {height / 50}\n" for step in range(count)
    )


def shape_warnings(folder, trained, held_out, count=30):
    files = {"data.yaml": "names: [nut, lamp]\ntrain: train/images\ntest: test/images\n"}
    for split, size in (("train", trained), ("test", held_out)):
        files[f"{split}/images/{split}.png"] = PICTURE
        files[f"{split}/labels/{split}.txt"] = labels(0, SLIM, 30) + labels(1, size, count)
    problems = run_check(build(folder, files))["problems"]
    return [problem for problem in problems if problem["code"] == "box_shapes"]


@pytest.mark.parametrize(
    ("trained", "held_out", "shares"),
    [(SQUARER, SLIM, ("50%", "33%")), (SLIM, SQUARER, ("33%", "50%"))],
)
def test_a_class_that_is_boxed_otherwise_in_training_is_named(tmp_path, trained, held_out, shares):
    (warning,) = shape_warnings(tmp_path, trained, held_out)
    assert warning["severity"] == "warning"
    expected = "'lamp' box is typically {} of the long one in training, but {} when held out"
    assert expected.format(*shares) in warning["cause"]


def test_an_object_on_its_side_has_the_same_shape(tmp_path):
    assert not shape_warnings(tmp_path, LYING, SLIM)


def test_a_few_boxes_are_no_evidence(tmp_path):
    assert not shape_warnings(tmp_path, SQUARER, SLIM, count=29)
