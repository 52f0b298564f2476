from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from probe_assets.catalogue.failure import failure_row
from probe_assets.core.verdicts import Thresholds
from probe_assets.detectors.base import Detector
from probe_assets.detectors.class_map import match_classes
from probe_assets.faults.registry import choose_faults
from probe_assets.search.everyday_job import EverydayJob
from probe_assets.search.everyday_space import EverydaySpace
from probe_assets.search.sharing import Sharing
from probe_assets.settings.gate import GateSettings
from probe_assets.settings.measuring import SearchSettings
from tests.support import image_under_test

GRID = [[x, y, x + 30, y + 30, 0] for x in (10, 80, 150) for y in (10, 80, 150)]


class ChangeFearingDetector(Detector):
    """Finds fixed boxes, until their red has moved by a mean of `tolerance` levels."""

    def __init__(self, truth, tolerance, looks_at=lambda box: box):
        self.names, self.preprocessing = {0: "a", 1: "b"}, {}
        self.truth, self.tolerance, self.looks_at, self.seen = truth, tolerance, looks_at, []

    def detect(self, images):
        self.seen += [image.tobytes() for image in images]
        return [np.array([self._found(image, box) for box in self.truth]) for image in images]

    def _found(self, image, box):
        x1, y1, x2, y2 = self.looks_at(box[:4])
        moved = abs(image[y1:y2, x1:x2, 2] - 100.0).mean()
        return [*box[:4], max(0.9 - 0.65 * moved / self.tolerance, 0.01), box[4]]


def search(tested, *names, evaluations=12, method="guided", seed=0):
    faults = choose_faults(names, {}, Path()).everyday
    effort = (evaluations,) * len(faults)
    return EverydayJob(faults, effort, 3, 30.0, method, seed, Thresholds()).run(tested)


def fearing(truth=GRID, tolerance=6, **options):
    return image_under_test(truth, ChangeFearingDetector(truth, tolerance, **options))


def mean_severity(found):
    severities = [row["severity"] for row in found["failures"]]
    return (sum(severities) + len(GRID) - len(severities)) / len(GRID)


def test_objects_share_frames_and_every_pass_is_counted():
    tested = fearing()
    found = search(tested, "sticker", "haze")
    (effort,) = found["images"]
    assert 12 < effort["evaluations"] <= 24 and effort["draws"] == 6
    assert len(tested.detector.seen) == sum(effort.values())
    assert sorted((row["kind"], row["object"]) for row in found["failures"]) == [
        (kind, number) for kind in ("haze", "sticker") for number in range(len(GRID))
    ]


def test_the_search_closes_in_on_the_true_breaking_severity():
    # Half darker at full severity: a mean of 25 levels of the 100 needs a severity of 0.5 or more.
    found = search(fearing(tolerance=25), "shadow", evaluations=30)["failures"]
    severities = [row["severity"] for row in found]
    assert len(found) == len(GRID) and 0.49 <= min(severities) <= np.median(severities) < 0.65


def test_a_camera_fault_gets_only_the_frames_that_can_narrow_its_severity():
    def spent(found):
        return found["images"][0]["evaluations"]

    assert spent(search(fearing(tolerance=1000), "haze")) == 1
    coarse, fine = (search(fearing(), "sensor_noise", evaluations=one) for one in (12, 60))
    assert spent(coarse) < spent(fine) < 60
    # Noise of a sigma of 16 moves a level by 12.8 on average, and the model bears 6.
    assert 0.44 < mean_severity(fine) < 0.49 and mean_severity(coarse) < 0.57


@pytest.mark.parametrize("name", ["glare", "shadow", "scratch", "sticker", "dirt"])
def test_it_finds_milder_failures_than_random_draws(name):
    ours, random = (search(fearing(), name, method=one) for one in ("guided", "random"))
    assert mean_severity(ours) < mean_severity(random)


def test_a_failure_that_needs_a_neighbours_fault_is_not_catalogued():
    pair = GRID[:2]
    swapped = {tuple(pair[0][:4]): pair[1][:4], tuple(pair[1][:4]): pair[0][:4]}
    found = search(fearing(pair, 1, looks_at=lambda box: swapped[tuple(box)]), "sticker")
    assert found["failures"] == [] and max(row["hold_rate"] for row in found["holds"]) < 1


def test_every_model_meets_the_same_draws_even_one_that_lacks_a_class():
    truth = [GRID[0], [*GRID[1][:4], 1]]
    knowing, lacking = fearing(truth), fearing(truth, tolerance=1000)
    lacking.detector.truth = truth[:1]
    lacking = replace(lacking, classes=match_classes({0: "a"}, {0: "a", 1: "b"}, {}, "fake"))
    for tested in (knowing, lacking):
        search(tested, "scratch", "exposure", evaluations=0)
    assert knowing.detector.seen[:7] == lacking.detector.seen[:7]
    assert len(set(lacking.detector.seen)) == 7


class SharpnessFearingDetector(ChangeFearingDetector):
    """Loses every box once the white line at the top has lost a share `tolerance` of its height."""

    def _found(self, image, box):
        return [*box[:4], 0.9 * (image[4, 100, 0] > 255 - 155 * self.tolerance), box[4]]


@pytest.mark.parametrize("name", ["defocus", "motion", "low_resolution"])
def test_a_blur_counts_against_a_small_object_only_up_to_its_own_limit(name):
    truth = [GRID[4], [150, 150, 153, 153, 0]]
    tested = image_under_test(truth, SharpnessFearingDetector(truth, 0.3))
    tested.image[4] = 255
    found = search(tested, name)
    assert [row["object"] for row in found["failures"]] == [0]
    large, small = (row["hold_rate"] for row in found["holds"])
    assert large < small == 1


def test_every_object_gets_its_draws_at_four_to_ten_tenths_of_its_own_limit():
    truth = np.array([[0, 0, side, side, 0] for side in (60, 30, 25, 13, 4)], float)
    (fault,) = choose_faults(["defocus"], {}, Path()).everyday
    space = EverydaySpace(fault, np.zeros((99, 99, 3), np.uint8), truth, 30.0)
    assert space.caps == pytest.approx([1, 1, 25 / 30, 13 / 30, 4 / 30], abs=1e-3)
    draws = space.hold_draws(np.random.default_rng(0), 3)
    for row, cap in enumerate(space.caps):
        shares = [one.severity / cap for (one,), is_for in draws if is_for[row]]
        assert len(shares) == 3 and 0.39 < min(shares) <= max(shares) <= 1


def test_false_detections_are_sought_under_everyday_faults():
    class SeesDouble(ChangeFearingDetector):
        """Always sees a ghost, and in the dark sees its object twice."""

        def detect(self, images):
            rows = [[*GRID[0][:4], 0.9, 0], [*GRID[8][:4], 0.9, 0], [10, 10, 40, 30, 0.8, 0]]
            return [np.array(rows[: 2 + (image.mean() < 70)]) for image in images]

    found = search(image_under_test(GRID[:1], SeesDouble(GRID[:1], 0)), "exposure", "glare")
    (twice,) = found["spurious"]
    assert (twice["kind"], twice["y2"], twice["verdict"]) == ("exposure", 30, "spurious")
    assert "darker" in twice["description"] and found["failures"] == []


@pytest.mark.parametrize(("verdict", "name"), [("missed", "a"), ("spurious", "object")])
def test_a_fault_is_not_said_to_lie_on_the_class_of_a_false_detection(verdict, name):
    tested, (space,) = fearing(), choose_faults(["sticker"], {}, Path()).everyday
    sticker = space.draw(np.random.default_rng(0), 0.5, tested.truth[0])
    row = failure_row(tested, tested.truth[0], verdict, (sticker,), tested.clean)
    assert row["description"].endswith(f"of the {name}")


def test_a_faults_result_depends_on_the_seed_and_not_on_the_other_faults():
    alone = search(fearing(), "glare")["failures"]
    together = search(fearing(), "glare", "haze")["failures"]
    assert alone == [row for row in together if row["kind"] == "glare"]
    assert alone != search(fearing(), "glare", seed=1)["failures"]


def test_nothing_is_spent_on_an_image_with_no_object_to_break():
    tested = image_under_test(GRID[:1], ChangeFearingDetector(GRID[1:2], 6))
    found = search(tested, "glare", "haze")
    assert (found["images"][0]["evaluations"], found["failures"]) == (0, [])
    assert [row["hold_rate"] for row in found["holds"]] == [0, 0]


def test_boxes_that_would_hide_each_other_take_turns():
    nested = np.array([[0, 0, 100, 100], [10, 10, 20, 20], [95, 0, 150, 50], [0, 0, 100, 100.0]])
    assert Sharing.of_boxes(nested).frames(range(4)) == [[0, 2], [1], [3]]


@pytest.mark.parametrize(
    ("effort", "expected"),
    [
        (SearchSettings(evaluations_per_fault=10), (20, 10, 10)),
        (SearchSettings(evaluations=8), (3, 3, 2)),
        (GateSettings(evaluations=8), (0, 0, 0)),
    ],
)
def test_effort_grows_with_overlap_unless_it_is_fixed(effort, expected):
    assert effort.everyday_evaluations([3, 1, 1]) == expected
