from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest

from probe_assets import ProbeError
from probe_assets.catalogue.trial import Trial
from probe_assets.core.boxes import pairwise_iou
from probe_assets.core.verdicts import Thresholds
from probe_assets.detectors.base import Detector
from probe_assets.faults.scenarios import warps
from probe_assets.faults.scenarios.geometry import moved_boxes, overlap_after
from probe_assets.faults.scenarios.transformations import BUILT_IN, Scenario, plan_scenarios
from probe_assets.metamorphic.job import MetamorphicJob
from probe_assets.metamorphic.matching import pair_up
from probe_assets.settings.measuring import MetamorphicSettings
from tests.support import RedFearingDetector, image_under_test


def plan(**settings):
    return plan_scenarios(MetamorphicSettings(**settings), 0, Path())


def test_presets_and_choices_of_levels():
    assert sorted(Counter(s.name for s in plan()).values()) == [5] * 3 + [10] * 6 + [35] * 2
    indoor = Counter(s.name for s in plan(preset="indoor"))
    assert (indoor["rotate_left"], indoor["glare"], indoor["snow"]) == (3, 5, 0)
    assert [s.level for s in plan(transformations=["blur"], levels=3)] == [4, 7, 10]
    assert [s.level for s in plan(transformations=["rain"], levels={"rain": [5, 2]})] == [2, 5]
    for settings in (
        {"transformations": ["hail"]},
        {"levels": {"rain": [6]}},
        {"levels": {"glare": [1]}},
    ):
        with pytest.raises(ProbeError):
            plan(**settings)


@pytest.mark.parametrize("name", BUILT_IN)
def test_transformations_are_seeded_and_grow_with_their_level(name, dataset):
    image = dataset.samples[0].read_image()[:251].copy()
    untouched, top = image.copy(), min(BUILT_IN[name].levels, 10)
    mild, severe, again = (Scenario(name, n, 0, "x").render(image)[0] for n in (1, top, top))
    assert np.array_equal(severe, again) and np.array_equal(image, untouched)
    change = [cv2.absdiff(image, changed).mean() for changed in (mild, severe)]
    assert 0 < change[0] < change[1] or top == 1


def test_a_users_own_transformation():
    (scenario,) = plan(transformations=["tests.detectors.plugins:halve"])
    image, matrix = scenario.render(np.zeros((40, 60, 3), np.uint8))
    assert image.shape == (20, 30, 3)
    assert moved_boxes(np.array([[2.0, 4, 6, 8]]), matrix).tolist() == [[1, 2, 3, 4]]
    with pytest.raises(ProbeError, match="returned float64"):
        Scenario("tests.detectors.plugins:to_floats", 1, 0).render(image)


class PerfectDetector(Detector):
    """Boxes the red pixels exactly, wherever they have gone."""

    def __init__(self):
        self.names, self.preprocessing = {0: "a"}, {}

    def detect(self, images):
        boxes = [
            cv2.boundingRect(((i[..., 2] > 127) & (i[..., 0] < 60)).astype(np.uint8))
            for i in images
        ]
        return [
            np.array([[x, y, x + w, y + h, 0.9, 0]] * (w > 0)).reshape(-1, 6)
            for x, y, w, h in boxes
        ]


@pytest.mark.parametrize("centre", [(100, 100), (60, 120), (160, 40)])
@pytest.mark.parametrize("shape", [((22, 22), 0), ((38, 3), 0), ((50, 3), 45), ((45, 3), 110)])
def test_a_perfect_detector_scores_100_percent_on_round_and_thin_objects(centre, shape):
    image = cv2.ellipse(np.zeros((200, 200, 3), np.uint8), centre, *shape, 0, 360, (0, 0, 255), -1)
    detector = PerfectDetector()
    truth = detector.reference(image)[:, [0, 1, 2, 3, 5]]
    scenarios = plan(transformations=[name for name, one in BUILT_IN.items() if one.moves_pixels])
    job = MetamorphicJob(tuple(scenarios), Thresholds(), True, Path())
    tables = job.run(image_under_test(truth, detector, image))
    assert [trial for trial in tables["trials"] if not trial["matches"]] == []
    assert len(tables["trials"]) == 117
    assert tables["failures"] == []


def test_the_geometry_rule_still_refuses_wrong_boxes():
    box, turn = np.array([[80.0, 80, 120, 120]]), warps.rotation(1, 200, 200, level=9)
    found = np.array(
        [[80.0, 80, 120, 120], [105, 105, 145, 145], [95, 95, 105, 105], [40, 40, 160, 160]]
    )
    iou = overlap_after(turn, box, found, (200, 200)).iou[0]
    assert iou[0] == pytest.approx(1) and (iou[1:] < 0.5).all()
    assert pairwise_iou(moved_boxes(box, turn), found)[0, 0] == pytest.approx(0.5)


A, B = [0, 0, 10, 10, 0.9, 0], [50, 50, 60, 60, 0.8, 0]


@pytest.mark.parametrize(
    ("found", "lost", "taken"),
    [
        ([B, A], 0, [1, 0]),
        ([A], 1, [0]),
        ([A, A, B], 0, [0, -1, 1]),
        ([A, [*B[:5], 1]], 1, [0, -1]),
    ],
)
def test_detections_pair_one_to_one_by_class(found, lost, taken):
    pairs = pair_up(np.array([A, B], float), Trial(np.array(found, float), None, (99, 99)))
    assert (pairs[0].tolist(), pairs[1].sum()) == (taken, lost)


def test_an_object_moved_out_of_the_frame_is_excused():
    turned = Trial(np.zeros((0, 6)), warps.rotation(1, 100, 100, level=9), (100, 100))
    _, lost, excused = pair_up(np.array([A, B], float), turned)
    assert (lost.tolist(), excused.tolist()) == ([False, True], [True, False])


@pytest.mark.parametrize("is_labelled", [True, False])
def test_the_mildest_level_that_breaks_an_object_is_catalogued(is_labelled):
    truth = np.array([[80.0, 80, 120, 120, 0]])
    tested = image_under_test(truth[: int(is_labelled)], RedFearingDetector(truth))
    scenarios = tuple(plan(transformations=["overexpose", "underexpose"]))
    tables = MetamorphicJob(scenarios, Thresholds(), is_labelled, Path()).run(tested)
    # A stop lifts a level of 100 by 37, and the detector gives way at 26.
    assert [(row["description"], row["labelled"]) for row in tables["failures"]] == [
        ("overexpose at level 2", is_labelled)
    ]
    assert [row["first_lost_level"] for row in tables["objects"]] == [2, None]
