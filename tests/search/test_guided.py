from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from probe_assets.core.verdicts import Thresholds
from probe_assets.detectors.class_map import match_classes
from probe_assets.detectors.model import find_model
from probe_assets.execution.engine import LoadedModel
from probe_assets.execution.unit import ImageUnderTest
from probe_assets.faults.colours import strongest_shifts
from probe_assets.search.archive import Archive
from probe_assets.search.driver import Task
from probe_assets.search.evaluator import Evaluator
from probe_assets.search.methods.guided.slopes import Slopes
from probe_assets.search.patch_space import PatchSpace
from probe_assets.search.plan import SearchPlan
from probe_assets.settings.measuring import PatchBounds, SearchSettings
from probe_assets.settings.model import ModelSettings
from probe_assets.settings.root import Settings
from tests.search.test_methods import TWO, NeedsBoth, red, search
from tests.support import STARTER, RedFearingDetector, image_under_test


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


def test_gradients_place_patches_that_use_up_more_margin_on_a_real_model(dataset):
    """One step, since a whole search would turn a difference in rounding into another result."""
    detector, sample = find_model(STARTER, ModelSettings()).open(), dataset.samples[1]
    classes = match_classes(detector.names, dataset.names, {}, "")
    tested = ImageUnderTest(sample, sample.read_image(), detector, classes)
    evaluator, space = Evaluator(tested, Thresholds()), PatchSpace.around(sample, PatchBounds())

    def margin_used(distort):
        method = Task(space, evaluator, 0, use_gradients=True).start("guided")
        answers = evaluator.differentiate(method.ask(80))
        method.tell([replace(one, gradient=distort(one.gradient)) for one in answers])
        frames = evaluator.evaluate(method.ask(77))
        used = [frame.progress_from(evaluator.clean).max(axis=1) for frame in frames]
        return np.mean(used, where=~evaluator.clean.wrong)

    assert margin_used(np.asarray) > 3 * abs(margin_used(np.flipud))


@pytest.mark.parametrize("evaluations", [16, 40])
def test_gradients_that_mislead_leave_nothing_unbroken(evaluations):
    class FearsWideChanges(RedFearingDetector):
        """Only a change far round an object moves it, while its gradient points at one pixel."""

        def _one(self, image):
            changed = abs(image - 100.0).mean(axis=2)
            around = [changed[y1 - 10, x1 : x2 + 10].mean() for x1, y1, x2, _, _ in TWO]
            return np.insert(np.array(TWO, float), 4, np.where(np.less(around, 10), 0.9, 0.1), 1)

        def prepare_gradients(self, image, thresholds):
            gradient = np.zeros(image.shape, np.float32)
            gradient[48, 35] = gradient[168, 160] = -1
            detect = self.prepare(image)
            return lambda candidates, aims: [(found, gradient) for found in detect(candidates)]

    for seed, use_gradients in product(range(3), (False, True)):
        tested = image_under_test(TWO, FearsWideChanges(TWO))
        found = search(tested, "guided", evaluations, seed, use_gradients=use_gradients)
        assert [row["object"] for row in found["failures"]] == [0, 1]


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
