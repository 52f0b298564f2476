import numpy as np
import pytest

from probe_assets.core.verdicts import Thresholds
from probe_assets.evaluation.agreement import agreement, changed_objects
from probe_assets.evaluation.errors import confusion, error_costs, find_errors
from probe_assets.evaluation.label_doubts import first_doubts, label_doubts
from probe_assets.storage.records import ModelRecord
from tests.evaluation.tables import predictions_of

A, B, FAR = [0, 0, 20, 20], [40, 0, 60, 20], [100, 100, 120, 120]
BESIDE_B = [50, 0, 70, 20]
TRUTH = [[*A, 0], [*B, 0]]
HIT_A, HIT_B = [*A, 0.5, 0], [*B, 0.4, 0]
HALF_FOUND = 50 / 101
"""What AP loses with one object of two: 50 of its 101 points of recall."""


@pytest.mark.parametrize(
    ("found", "kind", "cost"),
    [
        ([HIT_A, [*B, 0.9, 1]], "wrong_class", HALF_FOUND),
        ([HIT_A, [*BESIDE_B, 0.4, 0]], "loose_box", HALF_FOUND),
        ([HIT_A, HIT_B, [*BESIDE_B, 0.9, 0]], "loose_box", 1 / 3),
        ([HIT_A, HIT_B, [*BESIDE_B, 0.9, 1]], "both", 0),
        ([HIT_A, HIT_B, [*A, 0.45, 0]], "duplicate", HALF_FOUND / 3),
        ([HIT_A, HIT_B, [*FAR, 0.9, 0]], "background", 1 / 3),
        ([HIT_A], "missed", HALF_FOUND),
    ],
)
def test_each_error_has_one_kind_and_its_cost(found, kind, cost):
    costs = error_costs(predictions_of([TRUTH], [found]), Thresholds())
    assert {name: one.count for name, one in costs.items() if one.count} == {kind: 1}
    assert costs[kind].map50_cost == pytest.approx(cost)
    assert not any(one.map50_cost for name, one in costs.items() if name != kind)


def test_only_the_surest_of_two_errors_on_an_object_is_mended_into_a_hit():
    (image,) = predictions_of([TRUTH], [[HIT_A, [*BESIDE_B, 0.3, 0], [*B, 0.9, 1]]])
    assert find_errors(image) == [("wrong_class", 2, 1), ("loose_box", 1, None)]


def test_the_confusion_holds_every_object_and_confident_detection_once():
    truth = [*TRUTH, [*FAR, 1]]
    found = [HIT_A, [*A, 0.3, 0], [*B, 0.9, 1], [*FAR, 0.1, 1]]
    matrix = confusion(predictions_of([truth], [found]), Thresholds())
    assert (matrix.classes, matrix.counts) == (["a", "b"], [[1, 1, 0], [0, 0, 1], [1, 0, 0]])


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (TRUTH, []),
        ([[*A, 0]], [("missing", B, None, "a")]),
        ([[*A, 0], [*B, 1]], [("class", B, "b", "a")]),
        ([[*A, 0], [*BESIDE_B, 0]], [("box", BESIDE_B, "a", "a")]),
        ([*TRUTH, [*B, 0]], [("repeated", B, "a", None)]),
    ],
)
def test_each_label_error_gives_one_doubt(labels, expected):
    doubts = first_doubts(label_doubts(predictions_of([labels], [[[*A, 0.9, 0], [*B, 0.9, 0]]])))
    assert [
        (one.kind, [one.x1, one.y1, one.x2, one.y2], one.labelled_class, one.suggested_class)
        for one in doubts
    ] == expected


def test_doubts_are_ranked_and_spare_what_the_labels_cannot_refute():
    found = [[*A, 0.3, 0], [*B, 0.8, 0], [41, 0, 61, 20, 0.7, 0], [*FAR, 0.9, 0]]
    assert list(label_doubts(predictions_of([[]], [found], [[[*FAR, 0]]]))["x1"]) == [40, 0]
    lacks_the_class = predictions_of([[[*A, 1]]], [[[*A, 0.9, 0]]], model_names={0: "a"})
    assert label_doubts(lacks_the_class).empty


def agreed(old, new, *preprocessing, height=200):
    pair = [predictions_of([TRUTH], [found], height=height) for found in (old, new)]
    models = [ModelRecord(name="", sha256="", classes=[], preprocessing=p) for p in preprocessing]
    return agreement(*pair, Thresholds(), models)


def test_a_near_tie_at_the_threshold_is_no_disagreement():
    found = agreed([[*A, 0.251, 0], HIT_B], [[*A, 0.249, 0], HIT_B], {"imgsz": 32}, {"imgsz": 64})
    assert (found.boxes, found.share, found.causes) == (3, 1, [])


@pytest.mark.parametrize("other", [[*A, 0.6, 0], [*A, 0.5, 1], [3, 0, 23, 20, 0.5, 0]])
def test_boxes_that_differ_are_counted_with_their_known_cause(other):
    old, new = {"padding": "to 32"}, {"padding": "square", "precision": "int8"}
    found = agreed([HIT_A, HIT_B], [other, HIT_B], old, new, height=100)
    assert found.share == 0.5
    assert "pad the image differently" in found.causes[0]
    assert found.causes[1:] == agreed([HIT_A], [other], old, new).causes
    assert "int8 against float32" in found.causes[1]


def test_lost_objects_come_before_gained_ones():
    old, new = (predictions_of([TRUTH], [[hit]]) for hit in (HIT_B, HIT_A))
    changed = changed_objects(old, new, Thresholds())[["change", "object", "new_verdict"]]
    assert np.array(changed).tolist() == [["lost", 1, "missed"], ["gained", 0, "correct"]]
