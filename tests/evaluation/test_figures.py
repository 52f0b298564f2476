from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from probe_assets.core.verdicts import Thresholds
from probe_assets.evaluation.accuracy import accuracy_change, measure_accuracy
from probe_assets.evaluation.average_precision import mean_average_precision, rank_by_class
from probe_assets.evaluation.matching import FALSE, IGNORED, match
from tests.evaluation.coco import assert_agrees, by_pycocotools
from tests.evaluation.tables import NAMES, predictions_of, rows

BOX = [0, 0, 10, 10]


def crowded_scenes(seed):
    rng, truths, detections, crowds = np.random.default_rng(seed), [], [], []
    for count in (0, 1, 12, 30, 9, 9):
        corners = rng.uniform(0, 90, (count, 2))
        boxes = np.hstack([corners, corners + rng.uniform(25, 40, (count, 2))])
        truth = np.column_stack([boxes, rng.integers(2, size=count)])
        near = np.vstack([truth, truth, [[150, 150, 170, 170, 0]]])
        classes = np.where(rng.random(len(near)) < 0.8, near[:, 4], rng.integers(3))
        moved = near[:, :4] + rng.normal(0, 3, (len(near), 4))
        found = np.column_stack([moved, rng.random(len(near)), classes])
        truths.append(truth)
        detections.append(found[rng.random(len(near)) < 0.7])
        crowds.append([[30, 30, 165, 200, seed % 2]] * (count == 9))
    return truths, detections, crowds


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ([[*BOX, 0.5, 0], [0, 0, 10, 9, 0.9, 0]], [FALSE, 0]),
        ([[0, 0, 10, 4, 0.9, 0]], [FALSE]),
        ([[*BOX, 0.9, 1], [*BOX, 0.3, 0]], [FALSE, 0]),
        ([[*BOX, 0.9, -1]], [IGNORED]),
        ([[60, 60, 70, 70, 0.9, 1], [60, 60, 70, 70, 0.9, 0]], [IGNORED, FALSE]),
    ],
    ids=["duplicate", "part", "other class", "unlabelled class", "crowd of one class"],
)
def test_what_a_detection_takes(found, expected):
    crowds = rows([50, 50, 100, 100, 1], 5)
    assert match(rows([*BOX, 0], 5), rows(found, 6), crowds)[:, 0].tolist() == expected


@pytest.mark.parametrize("seed", range(3))
def test_map_agrees_with_pycocotools_on_crowded_scenes(seed):
    predictions = predictions_of(*crowded_scenes(seed))
    expected = by_pycocotools(predictions.samples, predictions.detections, NAMES)
    assert_agrees(measure_accuracy(predictions, Thresholds()).model_dump(), expected)


def test_a_crowd_excuses_no_other_class():
    found = [[60, 60, 70, 70, 0.9, 0], [*BOX, 0.8, 0]]
    arrays = [rows([*BOX, 0], 5)], [rows(found, 6)]
    assert mean_average_precision(*arrays, [rows([50, 50, 99, 99, 1], 5)]) == (0.5, 0.5)
    assert mean_average_precision(*arrays, [rows([50, 50, 99, 99, 0], 5)]) == (1, 1)


def test_a_resample_equals_the_images_repeated():
    truths, detections, crowds = crowded_scenes(0)
    crowds, counts = [rows(one, 5) for one in crowds], [2, 0, 3, 0, 1, 2]
    repeated = [
        [part[n] for n in np.repeat(range(6), counts)] for part in (truths, detections, crowds)
    ]
    weighted = rank_by_class(truths, detections, crowds)[0].average_precisions(np.array([counts]))
    assert weighted == pytest.approx(rank_by_class(*repeated)[0].average_precisions())


def test_precision_and_recall_count_confident_detections():
    truth = [[*BOX, 0], [20, 0, 30, 10, 0], [40, 0, 50, 10, 1]]
    found = [[*BOX, 0.9, 0], [0, 0, 10, 9, 0.8, 0], [20, 0, 30, 10, 0.1, 0]]
    found += [[70, 0, 80, 10, 0.9, 2]]
    measured = measure_accuracy(predictions_of([truth, []], [found, found[-1:]]), Thresholds())
    shares = {name: (one.precision, one.recall) for name, one in measured.by_class.items()}
    assert shares == {"a": (0.5, 0.5), "b": (None, 0), "c": (0, None)}
    assert (measured.precision, measured.recall) == (1 / 4, 1 / 3)
    assert (measured.false_detections, measured.false_rate) == (3, 3 / 4)
    assert measured.recall_interval is None


def test_a_model_with_no_classes_is_measured_on_every_object():
    truth = [[*BOX, 0], [20, 0, 30, 10, 1]]
    found = [[*box[:4], 0.9, 0] for box in truth]
    predictions = predictions_of([truth], [found], model_names={0: "item"})
    measured = measure_accuracy(predictions, Thresholds())
    assert (list(measured.by_class), measured.objects, measured.map50_95) == (["item"], 2, 1)


def test_frames_of_one_scene_do_not_narrow_an_interval():
    def interval(frames):
        found = [[[*BOX, 0.9, 0]] * (scene % 2) for scene in range(10) for _ in range(frames)]
        groups = [n // frames for n in range(len(found))]
        predictions = predictions_of([[[*BOX, 0]]] * len(found), found, groups=groups)
        return measure_accuracy(predictions, Thresholds()).recall_interval

    students = stats.ttest_1samp([0, 1] * 5, 0).confidence_interval()
    assert interval(20) == interval(1) == pytest.approx(tuple(students), abs=0.02)


def test_a_perfect_recall_of_few_objects_is_not_certain():
    perfect = predictions_of([[[*BOX, 0]]] * 10, [[[*BOX, 0.9, 0]]] * 10)
    exact = stats.binomtest(10, 10).proportion_ci()
    assert measure_accuracy(perfect, Thresholds()).recall_interval == pytest.approx(tuple(exact))


@pytest.mark.parametrize(("mark", "direction"), [("", "worse"), ("-abcdef", "unclear")])
def test_prelabels_that_were_kept_do_not_make_an_equal_model_worse(mark, direction):
    """The object is at 1 to 21. Each model is a pixel off, and the labels are the old one's."""
    labels = [[[0, 0, 20, 20, 0]]] * 6
    old, new = (predictions_of(labels, [[[x, 0, x + 20, 20, 0.9, 0]]] * 6) for x in (0, 2))
    exported = [replace(s, name=f"{s.sha256}-probe-{'0' * 12}{mark}.jpg") for s in old.samples]
    change = accuracy_change(old.on(exported), new.on(exported), Thresholds())
    assert (change.direction, "mAP50 decides" in change.caveat) == (direction, bool(mark))


def test_a_paired_interval_sees_a_loss_that_the_single_ones_hide():
    truth = [[20 * n, 0, 20 * n + 10, 10, 0] for n in range(20)]
    old, new = (
        predictions_of(
            [truth] * 9, [[[*b[:4], 0.9, 0] for b in truth[n + lost :]] for n in range(9)]
        )
        for lost in (0, 1)
    )
    change = accuracy_change(old, new, Thresholds())
    assert change.recall_interval == pytest.approx((-0.05, -0.05))
    assert change.map50_interval[1] < 0
    low, _ = measure_accuracy(old, Thresholds()).recall_interval
    assert low < measure_accuracy(new, Thresholds()).recall
