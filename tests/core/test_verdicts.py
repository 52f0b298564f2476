import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from probe_assets import Verdict, judge
from probe_assets.core.boxes import overlapping_pairs, pairwise_iou
from probe_assets.core.verdicts import Matches, Thresholds

TRUTH = [[0, 0, 100, 100, 0]]


def seen(iou, confidence, class_id=0):
    return [0, 0, 100, 100 * iou, confidence, class_id]


@pytest.mark.parametrize(
    ("detections", "verdict", "is_decisive"),
    [
        ([], "missed", True),
        ([seen(1, 0.2495)], "missed", False),
        ([seen(1, 0.25)], "correct", False),
        ([seen(0.4995, 0.9)], "missed", False),
        ([seen(0.6, 0.9, 1)], "mislocalized", True),
        ([seen(0.6995, 0.9)], "mislocalized", False),
        ([seen(0.9, 0.5), seen(0.8, 0.6, 1)], "ambiguous", True),
        ([seen(0.9, 0.5), seen(0.8, 0.5005, 1)], "ambiguous", False),
        ([seen(0.9, 0.6), seen(0.9005, 0.5, 1)], "ambiguous", False),
        ([seen(0.9, 0.6, 1), seen(0.8, 0.5)], "misclassified", True),
        ([seen(0.9, 0.5), seen(0.8, 0.6)], "correct", True),
    ],
)
def test_verdict_and_whether_it_clears_its_thresholds(detections, verdict, is_decisive):
    assert judge(TRUTH, detections) == [verdict]
    matches = Matches(np.array(TRUTH, float), np.array(detections, float).reshape(-1, 6))
    assert matches.are_decisive(Thresholds(), 0.001).tolist() == [is_decisive]


@given(st.integers(0, 10**6))
def test_verdicts_ignore_order_scale_and_weak_detections(seed):
    rng = np.random.default_rng(seed)
    boxes = rng.normal([10, 10, 60, 60], 6, (9, 4))
    truth = np.c_[boxes[:3], rng.integers(2, size=3)]
    found = np.c_[boxes[3:], rng.random(6), rng.integers(2, size=6)]
    verdicts = judge(truth, found)
    assert judge(truth[::-1], rng.permutation(found)) == verdicts[::-1]
    assert judge(truth * [4, 4, 4, 4, 1], found * [4, 4, 4, 4, 1, 1]) == verdicts
    assert judge(truth, found[found[:, 4] >= 0.25]) == verdicts


@given(st.integers(0, 10**6))
def test_overlapping_pairs_are_those_of_the_full_matrix(seed):
    rng = np.random.default_rng(seed)
    first, second = (
        np.sort(rng.integers(12, size=(count, 2, 2)), axis=1).reshape(-1, 4).astype(float)
        for count in rng.integers(8, size=2)
    )
    full = pairwise_iou(first, second)
    assert np.array_equal(overlapping_pairs(first, second), (*full.nonzero(), full[full > 0]))


def test_each_detection_must_reach_the_confidence_of_its_own_class():
    given = Thresholds(confidence={"Nut": 0.6, "default": 0.4, "washer": 0.1})
    thresholds = given.for_classes({0: "nut", 1: "bolt"})
    assert (given.lowest_confidence, given.unknown_classes({0: "nut"})) == (0.1, ["washer"])
    assert Thresholds(confidence={"nut": 0.6}).confidence_of("bolt") == 0.25
    for found, verdict, is_decisive in (
        ([seen(1, 0.5)], "missed", True),
        ([seen(1, 0.6005)], "correct", False),
        ([seen(1, 0.55), seen(0.9, 0.45, 1)], "misclassified", True),
        ([seen(0.9, 0.7), seen(1, 0.35, 1)], "correct", True),
    ):
        matches = Matches(np.array(TRUTH, float), np.array(found))
        assert matches.verdicts(thresholds) == [verdict]
        assert matches.are_decisive(thresholds, 0.001).tolist() == [is_decisive]
    with pytest.raises(TypeError, match="for_classes"):
        matches.verdicts(given)


@pytest.mark.parametrize(
    ("given", "said"),
    [({"nut": 2}, r"confidence.nut\s+Input should be less"), ({"Nut": 1, "nut": 1}, "named twice")],
)
def test_a_wrong_confidence_for_a_class_is_refused(given, said):
    with pytest.raises(ValueError, match=said):
        Thresholds(confidence=given)


def test_empty_and_malformed_input():
    assert judge([], [seen(1, 1)]) == []
    assert judge(TRUTH, np.zeros((0, 6)))[0] is Verdict.MISSED
    with pytest.raises(ValueError, match="6 columns"):
        judge(TRUTH, TRUTH)
