import numpy as np
import pytest

from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.snapshot import images_table
from probe_assets.drift.assessment import Assessment
from probe_assets.drift.choice import choose_frames
from probe_assets.drift.comparison import compare
from probe_assets.drift.measures import Column
from probe_assets.drift.views import View, rate_boxes
from probe_assets.evaluation.predictions import ImagePredictions
from probe_assets.execution.lineage import Lineage
from tests.drift.scenery import CLASSES, NAMES, blurred, detect, greyer, images, observed, scene
from tests.support import sample_of

NEW = range(100, 130)


@pytest.fixture(scope="module")
def assess(reference):
    old = observed(reference, images(range(40)))
    return lambda frames, groups=None: Assessment(old, observed(reference, frames, groups), NAMES)


def only_blue_fades(image):
    return np.dstack([greyer(image)[..., 0], image[..., 1:]])


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda image: image, (False, False, False, "good")),
        (lambda image: image + 30, (True, True, False, "warning")),
        (greyer, (True, True, True, "bad")),
    ],
)
def test_looking_different_is_told_from_being_less_reliable(assess, change, expected):
    found = assess(images(NEW, change))
    answers = found.drifted, found.looks_different, found.reliability().less_reliable
    assert (*answers, found.finding().tone) == expected


def test_only_the_class_that_suffers_is_named(assess):
    found = assess(images(NEW, only_blue_fades))
    answers = {name: one.less_reliable for name, one in found.by_class().items()}
    assert answers == {"red": False, "blue": True}
    assert "less reliable: lower confidence on blue" in found.finding().sentence


@pytest.mark.parametrize(("scenes", "change"), [(1, blurred), (4, blurred), (8, lambda one: one)])
def test_many_frames_of_few_scenes_cannot_tell(assess, scenes, change):
    groups = [row % scenes for row in range(40)]
    found = assess(images([100 + group for group in groups], change), groups)
    assert (found.drifted, found.reliability().less_reliable) == (None, None)
    assert f"The frames show only {scenes} scene" in found.finding().sentence


def test_frames_with_no_detection_are_never_called_fine(assess):
    found = assess(images(NEW, lambda image: image[..., [1, 1, 1]].copy()))
    assert found.drifted and found.reliability().less_reliable
    assert "detects nothing in the frames" in found.finding().sentence


def test_false_alarms_are_shared_among_the_measures():
    rng, columns = np.random.default_rng(0), [Column("level")] * 30
    sets = rng.normal(size=(100, 30, 30))
    sets[..., :5][rng.random((100, 30, 5)) < 0.5] = np.nan
    assert sum(compare(one[:18], one[18:], columns).is_shifted.any() for one in sets) <= 6


@pytest.mark.parametrize("view", [View(0.8), View(1.0, True), View(0.7, True)])
def test_a_perfect_detector_agrees_with_itself_in_any_view(view):
    image, truth = scene(0)
    found = view.to_frame(detect([view.of(image)])[0], *image.shape[:2])
    assert np.abs(found[np.argsort(found[:, 0]), :4] - truth[:, :4]).max() < 1.6


def test_a_box_that_one_view_lacks_is_suspect():
    steady, lost, missed = [0, 0, 9, 9, 0.9, 0], [20, 0, 29, 9, 0.4, 0], [40, 0, 49, 9, 0.7, 1]
    views = (np.array(rows) for rows in ([steady, lost], [steady, missed]))
    rated = rate_boxes(*(ImagePredictions(sample_of(), v, CLASSES) for v in views), Thresholds())
    assert rated.is_detected.tolist() == [True, True, False]
    assert rated.are_suspect.tolist() == [False, True, True]
    assert rated.risk == pytest.approx([0.1, 0.8, 0.7])


def test_the_chosen_frames_are_of_other_scenes_and_cover_each_class(reference):
    def only_red(image):
        return image[..., [1, 1, 2]].copy()

    frames = images(range(100, 132), only_red)
    frames += [scene(seed)[0][..., [0, 1, 1]].copy() for seed in range(132, 140)]
    new = observed(reference, frames, [row // 2 for row in range(40)])
    chosen, held_out = choose_frames(new.samples, new.rated, 2, seed=0)
    assert len(held_out) == 8 and len({row // 2 for row in chosen + held_out}) == 10
    assert min(chosen) < 32 <= max(chosen)
    # Those that measure the gain must not depend on the model's doubts.
    assert choose_frames(new.samples, new.rated[::-1], 2, seed=0)[1] == held_out


def test_a_second_turn_asks_for_no_frame_of_the_first(reference):
    new = observed(reference, images(range(100, 136)))
    chosen, held_out = choose_frames(new.samples, new.rated, 10, 0)
    cases = images_table([new.samples[row] for row in chosen + held_out])
    again = choose_frames(new.samples, new.rated, 10, 0, Lineage(cases[:10], True, cases))
    assert sorted([*chosen, *held_out, *again[0], *again[1]]) == [*range(36)]


@pytest.mark.parametrize(("count", "expected"), [(0, (0, 0)), (10, (10, 2)), (50, (12, 0))])
def test_the_frames_asked_for_come_before_those_held_out(reference, count, expected):
    new = observed(reference, images(range(100, 112)))
    assert tuple(map(len, choose_frames(new.samples, new.rated, count, 0))) == expected
