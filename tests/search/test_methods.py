import json
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.optimize import minimize

from probe_assets.core.verdicts import Thresholds
from probe_assets.detectors.class_map import match_classes
from probe_assets.faults.patch import PARAMETERS, Patch, patches_from_json
from probe_assets.search.driver import Search, Task, drive
from probe_assets.search.evaluator import Evaluator
from probe_assets.search.methods.nsga2 import fittest, objectives
from probe_assets.search.patch_job import PatchJob
from probe_assets.search.patch_space import PatchSpace
from probe_assets.settings.measuring import MethodName, PatchBounds
from tests.support import RedFearingDetector, image_under_test, sample_of

TWO = [[20, 20, 50, 50, 0], [140, 130, 180, 170, 1]]
CROWD = [[x, y, x + 20, y + 20, 0] for x in (10, 60, 110, 160) for y in (10, 60, 110, 160)]
METHODS = get_args(MethodName)


class NeedsBoth(RedFearingDetector):
    """Finds both objects, unless both are red."""

    def _one(self, image):
        if all(image[y, x, 2] > 120 for x, y in ((35, 35), (160, 150))):
            return np.zeros((0, 6))
        return np.array(_firm(TWO))


def red(x, y, radius):
    return Patch(cx=x, cy=y, radius=radius, spread=0.25, delta_b=0, delta_g=0, delta_r=48)


def _firm(truth):
    return [[*box[:4], 0.95, box[4]] for box in truth]


def search(tested, method="guided", evaluations=130, seed=0, **options):
    return PatchJob(method, evaluations, seed, PatchBounds(), Thresholds(), **options).run(tested)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("evaluations", [1, 41, 130])
def test_evaluations_are_exact(method, evaluations):
    tested = image_under_test(TWO)
    (effort,) = search(tested, method, evaluations)["images"]
    assert effort["evaluations"] == evaluations
    assert sum(tested.detector.batch_sizes) == evaluations + effort["reference_passes"]


@pytest.mark.parametrize("method", METHODS)
def test_failures_are_seeded_within_bounds_and_found_in_batches(method):
    tested = image_under_test(TWO)
    found = search(tested, method, 400)
    assert len(tested.detector.batch_sizes) <= 100 + found["images"][0]["reference_passes"]
    assert found == search(tested, method, 400) != search(tested, method, 400, seed=1)
    assert {(row["object"], row["verdict"]) for row in found["failures"]} == {
        (0, "missed"),
        (1, "missed"),
    }
    numbers = np.array([[row[name] for name in PARAMETERS] for row in found["failures"]])
    assert (numbers >= [15, 15, 8, 0.15, -48, -48, -48]).all()
    assert (numbers <= [185, 175, 80, 0.8, 48, 48, 48]).all()


@pytest.mark.parametrize("scores_only", [False, True])
def test_a_search_for_scores_alone_spends_no_pass_on_a_false_detection(scores_only):
    class SeesGhostsInRed(RedFearingDetector):
        def _one(self, image):
            ghosts = [[90, 90, 110, 110, 0.9, 0]] * int(image[100, 100, 2] > 110)
            return np.vstack([super()._one(image), *ghosts])

    tested = image_under_test(TWO, SeesGhostsInRed(np.array(TWO)))
    start = (red(100, 100, 8),), (red(35, 35, 40),)
    found = search(tested, evaluations=4, warm_start=start, scores_only=scores_only)
    assert found["failures"] and len(found["spurious"]) == (not scores_only)


def test_guided_starves_no_object_of_a_crowd_and_finds_smaller_patches():
    ours = search(image_under_test(CROWD), "guided", 60)["failures"]
    theirs = search(image_under_test(CROWD), "nsga2", 400)["failures"]
    assert [row["kind"] for row in ours] == ["patch"] * len(CROWD)
    assert np.median([f["budget"] for f in ours]) < np.median([f["budget"] for f in theirs]) / 2


def test_nsga2_is_what_pymoo_would_do_unaided():
    evaluator = Evaluator(image_under_test(TWO), Thresholds())
    space = PatchSpace.around(evaluator.tested.sample, PatchBounds())

    class Plain(Problem):
        def _evaluate(self, x, out):
            evaluations = evaluator.evaluate([*map(space.candidate, x)])
            out["F"] = np.array([objectives(one, space) for one in evaluations])

    problem = Plain(n_var=7, n_obj=3, xl=space.low, xu=space.high)
    expected = minimize(problem, NSGA2(pop_size=40), ("n_gen", 4), seed=3).pop.get("F")
    ours = Task(space, evaluator, seed=3).start("nsga2")
    drive(evaluator, [Search(ours, remaining=160)])
    assert np.array_equal([objectives(one, space) for one in ours.population], expected)


def test_the_fittest_are_chosen_by_rank_and_then_by_crowding():
    scores = np.array([[9, 9], [0, 5], [0.1, 4.9], [3, 2], [5, 0]], dtype=float)
    assert sorted(fittest(scores, 4, seed=0)) == [1, 2, 3, 4]
    assert sorted(fittest(scores, 3, seed=0)) == [1, 3, 4]


def test_an_object_that_is_wrong_when_clean_is_no_induced_failure():
    found = search(image_under_test(TWO, RedFearingDetector(np.array(TWO[:1]))))
    assert [row["clean_verdict"] for row in found["objects"]] == ["correct", "missed"]
    assert [row["object"] for row in found["failures"]] == [0]


@pytest.mark.parametrize("method", METHODS)
def test_a_failure_that_the_full_pass_does_not_confirm_is_not_catalogued(method):
    tested = image_under_test(TWO)
    clean = tested.detector.reference(tested.image)
    tested.detector.reference = lambda image: clean
    assert search(tested, method)["failures"] == []


def test_several_patches_break_several_objects_at_once():
    (single,), (several,) = (search(image_under_test(TWO), patches=n)["images"] for n in (1, 2))
    assert (single["most_broken"], several["most_broken"]) == (1, 2)
    assert len(json.loads(several["most_broken_perturbation"])["patches"]) == 2


def test_a_failure_that_takes_several_patches_is_catalogued_whole():
    pair = (red(35, 35, 20), red(160, 150, 20))
    found = search(
        image_under_test(TWO, NeedsBoth(TWO)), evaluations=2, patches=2, warm_start=[pair]
    )
    assert {row["kind"] for row in found["failures"]} == {"patches"}


@pytest.mark.parametrize("method", ["guided", "random"])
def test_spurious_detections_are_counted_apart(method):
    ghost = (90, 90, 110, 110)
    stubborn = RedFearingDetector(np.array(TWO), ghost)
    # Red no longer fades the objects, so patches grow until they reach the ghost.
    stubborn._one = lambda image, one=stubborn._one: np.vstack([_firm(TWO), one(image)])
    found = search(image_under_test(TWO, stubborn), method)
    assert [(row["x1"], row["verdict"]) for row in found["spurious"]] == [(90, "spurious")]
    assert found["spurious"][0]["kind"] == "patch" and found["failures"] == []


def test_a_warm_start_keeps_what_a_long_search_found():
    earlier = search(image_under_test(TWO), evaluations=300)["failures"]
    patches = tuple(patches_from_json(row["perturbation"]) for row in earlier)
    again = search(image_under_test(TWO), evaluations=4, warm_start=patches)["failures"]
    assert all(a["budget"] <= b["budget"] for a, b in zip(again, earlier, strict=True))


def test_the_radius_can_follow_the_image_size():
    sample = replace(sample_of([[0, 0, 4000, 50, 0]]), width=4000)
    space = PatchSpace.around(sample, PatchBounds(radius_share=(0.01, 0.1)))
    assert (space.low[:3].tolist(), space.high[:3].tolist()) == ([0, 0, 40], [3999, 55, 400])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("colours", "shift"), [("grey", [1, 1, 1]), (["#ff8000", "blue"], [-1, 0, 1])]
)
def test_patches_keep_to_the_allowed_colours(method, colours, shift):
    job = PatchJob(method, 200, 0, PatchBounds(colours=colours), Thresholds())
    failures = job.run(image_under_test(TWO))["failures"]
    assert failures
    for found in failures:
        deltas = np.array([found[f"delta_{channel}"] for channel in "bgr"])
        assert deltas / deltas.max() == pytest.approx(shift, abs=0.005)


@pytest.mark.parametrize("colours", ["rusty", None, [], ["any", "red"]])
def test_a_wrong_colour_is_refused(colours):
    with pytest.raises(ValueError, match="a list of CSS names"):
        PatchBounds(colours=colours)


@pytest.mark.parametrize(("crowd_class", "false_detections"), [(0, 0), (1, 1)])
def test_a_crowd_excuses_detections_of_its_own_class(crowd_class, false_detections):
    tested = image_under_test(TWO, RedFearingDetector(np.array(TWO), (60, 130, 80, 150)))
    crowds = np.array([[55.0, 85, 120, 160, crowd_class]])
    crowded = replace(tested, sample=replace(tested.sample, crowds=crowds))
    assert len(search(crowded, "random")["spurious"]) == false_detections


def test_each_class_is_searched_at_its_own_confidence():
    def budgets(**confidence):
        job = PatchJob("guided", 130, 0, PatchBounds(), Thresholds(confidence=confidence))
        return [row["budget"] for row in job.run(image_under_test(TWO))["failures"]]

    plain, strict = budgets(), budgets(b=0.8)
    assert strict[1] < plain[1] / 3 and strict[0] == pytest.approx(plain[0], rel=0.3)


def test_a_long_search_reports_its_progress():
    steps = []
    found = search(replace(image_under_test(TWO), advance=steps.append))
    assert max(steps) <= 4 and sum(steps) == 129 + found["images"][0]["reference_passes"]


def test_a_model_that_tells_no_classes_apart_is_judged_on_every_label():
    tested = image_under_test(TWO, RedFearingDetector(np.array(TWO) * [1, 1, 1, 1, 0]))
    agnostic = match_classes({0: "item"}, {0: "a", 1: "b"}, {}, "fake")
    found = search(replace(tested, classes=agnostic))
    assert [row["clean_verdict"] for row in found["objects"]] == ["correct", "correct"]
    assert [row["true_class"] for row in found["failures"]] == ["a", "b"]
