import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.datasets.building import BOX, BOX_IN_PIXELS, PICTURE, assert_boxes, build, codes, read


def read_label(folder, label):
    return read(build(folder, {"a.png": PICTURE, "a.txt": label, "classes.txt": "nut\nM 3 bolt"}))


@pytest.mark.parametrize(
    "label",
    [
        "1 0.4 0.3 0.6 0.3 0.5 0.7",
        "1 0.5 0.5 0.2 0.4 0.45 0.5 2 0 0 0",
        "1,0.5,0.5,0.2,0.4",
        "1, 0.5, 0.5, 0.2, 0.4,",
        "1 0,5 0,5 0,2 0,4",
        "1;0,5;0,5;0,2;0,4",
        "\n  1\t.5  5e-1\xa00.2 0.4  \n\n# checked\n",
        "1.0 0.5 0.5 0.2 0.4",
        "m 3 Bolt 0.5 0.5 0.2 0.4",
        BOX.replace("\n", "\r\n").encode("utf-8-sig"),
        BOX.encode("utf-16"),
    ],
)
def test_ways_to_write_one_box(tmp_path, label):
    dataset = read_label(tmp_path, label)
    assert_boxes(dataset.samples[0], BOX_IN_PIXELS)
    assert codes(dataset) == []


@pytest.mark.parametrize(
    "label",
    [
        "1 0.5 0.5 0.2 0.4 0.93",
        "1 0.5 0.5 0.2 0.4 0.93 7",
        "1 0.4 0.3 0.6 0.3 0.6 0.7 0.4 0.7 0.93",
    ],
)
def test_a_confidence_or_track_id_is_named(tmp_path, label):
    dataset = read_label(tmp_path, label)
    assert_boxes(dataset.samples[0], BOX_IN_PIXELS)
    assert codes(dataset) == ["predicted_label"]


def test_mended_boxes_are_counted_and_the_rest_keep_their_positions(tmp_path):
    lines = [BOX, BOX, "0 0.5 0.5 0 0.1\n", "0 0.1 0.5 0.22 1.02\n", "0 0 0 0.1 0 0.1 0.2\n"]
    dataset = read_label(tmp_path, "".join(lines))
    assert_boxes(dataset.samples[0], [BOX_IN_PIXELS, [0, 0, 21, 50, 0], [0, 0, 10, 10, 0]])
    assert dataset.samples[0].objects.tolist() == [0, 3, 4]
    found = [(problem.code, problem.line) for problem in dataset.problems]
    assert found == [("duplicate_box", 2), ("empty_box", 3), ("clipped_box", 4)]


def test_an_empty_file_is_a_background_image(tmp_path):
    dataset = read_label(tmp_path, "")
    assert (len(dataset.samples[0].truth), codes(dataset)) == (0, [])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 50 25 20 20", "looks like pixels"),
        ("1 0.5 1.4 0.2 0.2", "far outside"),
        ("1 0.5 0.5 -0.05 0.2", "negative width"),
        ("1 0.5 0.5 0.2", "neither a box nor a polygon"),
        ("1 0.5 nan 0.2 0.2", "not a number"),
        ("2 0.5 0.5 0.2 0.2", "not among"),
        ("0.5 0.5 0.5 0.2 0.2", "not among"),
        ("washer 0.5 0.5 0.2 0.2", "not among"),
    ],
)
def test_a_broken_line_is_named(tmp_path, line, cause):
    (problem,) = read_label(tmp_path, BOX + line).problems
    assert (problem.severity, problem.file, problem.line) == ("error", str(tmp_path / "a.txt"), 2)
    assert cause in problem.cause


def test_too_many_boxes_are_refused(tmp_path):
    assert "limit of 10,000" in read_label(tmp_path, BOX * 10_001).problems[0].cause


@given(
    st.lists(
        st.tuples(st.floats(0.2, 0.8), st.floats(0.01, 0.3)),
        max_size=5,
        unique_by=lambda b: round(b[0], 3),
    ),
    st.sampled_from([" ", "\t", ",", ", ", ";"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_written_boxes_read_back(tmp_path_factory, boxes, separator, encoding):
    text = "\n".join(separator.join(map(str, (0, at, at, size, size))) for at, size in boxes)
    dataset = read_label(tmp_path_factory.mktemp("labels"), text.encode(encoding))
    edges = [(at - size / 2, at + size / 2) for at, size in boxes]
    assert_boxes(dataset.samples[0], [[100 * a, 50 * a, 100 * b, 50 * b, 0] for a, b in edges])


@given(st.binary(max_size=40) | st.text("01 .,;-e\n#x", max_size=40).map(str.encode))
def test_any_bytes_give_sound_boxes_or_a_problem(tmp_path_factory, content):
    dataset = read_label(tmp_path_factory.mktemp("labels"), content)
    assert dataset.samples or dataset.problems
    for sample in dataset.samples:
        assert (sample.truth[:, 2:4] > sample.truth[:, :2]).all()
