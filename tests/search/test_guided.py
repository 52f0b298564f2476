from dataclasses import replace

import numpy as np
import pytest

from probe_assets.core.verdicts import Thresholds
from probe_assets.detectors.class_map import match_classes
from probe_assets.detectors.model import find_model
from probe_assets.execution.engine import LoadedModel
from probe_assets.execution.unit import ImageUnderTest
from probe_assets.faults.colours import strongest_shifts
from probe_assets.report.version_table import unlike_searches
from probe_assets.search.archive import Archive
from probe_assets.search.evaluator import Evaluator
from probe_assets.search.methods.guided.slopes import Slopes
from probe_assets.search.patch_job import PatchJob
from probe_assets.search.patch_space import PatchSpace
from probe_assets.search.plan import SearchPlan
from probe_assets.search.scores import budget_scores
from probe_assets.settings.measuring import PatchBounds, SearchSettings
from probe_assets.settings.model import ModelSettings
from probe_assets.settings.root import Settings
from tests.search.test_methods import TWO, NeedsBoth, red, search
from tests.support import STARTER, image_under_test


def test_a_patch_that_needed_its_neighbour_is_enlarged_until_it_breaks_alone():
    evaluator = Evaluator(image_under_test(TWO), Thresholds())
    space = PatchSpace.around(evaluator.tested.sample, PatchBounds())
    frame = red(35, 35, 8), red(37, 35, 8)
    assert not evaluator.evaluate([frame[:1]])[0].broken[0]
    archive = Archive(evaluator, space)
    archive.observe(*evaluator.evaluate([frame]))
    (alone,) = archive.confirm()["failures"]
    assert alone["kind"] == "patch" and alone["budget"] < 3 * space.size_of(frame[:1])


def test_an_object_that_only_falls_to_several_patches_is_given_up_after_a_few_passes():
    found = search(image_under_test(TWO, NeedsBoth(np.array(TWO))), "guided", 60)
    assert found["failures"] == [] and 1 < found["images"][0]["reference_passes"] <= 25


def test_the_steepest_patch_is_where_the_gradient_is_and_in_a_colour_that_has_room():
    image, box = np.full((200, 400, 3), 100, np.uint8), np.array([100.0, 40, 300, 160])
    gradient = np.zeros((100, 200, 3), np.float32)
    gradient[30, 70], gradient[60, 120] = (-1, 1, -1), (2, -2, -2)
    colours = strongest_shifts(PatchBounds().colours)

    def steepest(image, tried=()):
        return Slopes(image, gradient.shape, colours).steepest([gradient], box, 3.0, tried)

    place, colour = steepest(image)
    assert place[:2] == pytest.approx((240.5, 120.5), abs=1) and colour.tolist() == [-1, 1, 1]
    assert steepest(image, [place] * 2)[0][:2] == pytest.approx((140.5, 60.5), abs=1)
    image[100:, 200:] = 0, 255, 255
    assert steepest(image)[1].tolist() == [1, -1, 1]


def test_gradients_find_smaller_patches_on_a_real_model(dataset):
    detector = find_model(STARTER, ModelSettings()).open()
    classes = match_classes(detector.names, dataset.names, {}, "")
    job, scores = PatchJob("guided", 16, 0, PatchBounds(), Thresholds()), {True: [], False: []}
    for sample in dataset.samples[:3]:
        for use_gradients, found in scores.items():
            tested = ImageUnderTest(sample, sample.read_image(), detector, classes)
            tables = replace(job, use_gradients=use_gradients).run(tested)
            for one in tables["objects"]:
                own = [f["budget"] for f in tables["failures"] if f["object"] == one["object"]]
                found.append(budget_scores(min(own, default=1)))
    assert np.mean(scores[True]) < np.mean(scores[False]) - 0.03


def test_models_that_are_compared_meet_the_same_search():
    smooth, opaque = (LoadedModel(None, {}, None, {}, one) for one in (True, False))
    plan = SearchPlan(Settings(), SearchSettings())
    assert plan.for_models(smooth, smooth).recorded()["method"]["gradients"]
    assert not plan.for_models(smooth, opaque).for_models(smooth).recorded()["method"]["gradients"]


def test_the_effort_follows_the_objects_and_the_model():
    efforts = [
        [SearchSettings().evaluations_for(count, has_gradients=has) for count in (1, 3, 25, 300)]
        for has in (True, False)
    ]
    assert efforts == [[125, 80, 167, 240], [400, 400, 400, 576]]
    assert SearchSettings(evaluations=7).evaluations_for(25, has_gradients=True) == 7


def test_versions_that_were_searched_differently_are_not_compared_in_silence():
    def searched(method=None, **settings):
        recorded = {"settings": {"search": SearchSettings(**settings).model_dump()}}
        return {"search": recorded | ({"method": method} if method else {})}

    guided = {"name": "guided", "revision": 1, "gradients": True}
    assert unlike_searches({"v1": searched(guided), "v2": searched(guided), "v3": {}}) == []
    for other, said in (
        (searched(method=None), "v2 by guided (revision 1"),
        (searched(guided | {"revision": 2}), "v2 by guided with gradients (revision 2"),
        (searched(guided, evaluations=9), "effort 9)"),
    ):
        assert said in unlike_searches({"v1": searched(guided), "v2": other})[0]
