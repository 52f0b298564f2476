from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.second_painter import NAMES, painted, strength
from probe_assets.drift.measures import LOOKS, Measurer
from probe_assets.drift.painting import with_causes
from tests.drift.scenery import blurred, detect, images, predictions, scene

NEW = range(100, 120)


@pytest.mark.parametrize(
    ("fault", "amount"),
    [
        ("darker", -1.5),
        ("brighter", 0.5),
        ("colour_cast", 0.125),
        ("haze", 0.3),
        ("defocus", 1.2),
        ("motion", 5),
        ("low_resolution", 3),
        ("sensor_noise", 12),
        ("compression", 30),
        ("larger", 1.3),
    ],
)
def test_a_fault_from_other_code_is_named_first_with_its_amount(reference, fault, amount):
    rng, name = np.random.default_rng(0), NAMES.get(fault, fault)
    frames = [painted(*scene(seed), fault, amount, 0.3, rng)[0] for seed in NEW]
    first = reference.explain_frames(predictions(frames)).causes[0]
    assert first.name == name
    assert strength(name, first.amount) == pytest.approx(strength(name, amount), rel=0.25)


def test_two_causes_are_named_and_painting_them_gives_the_new_look(reference):
    frames = images(NEW, lambda image: blurred(image // 2))
    causes = reference.explain_frames(predictions(frames)).causes
    assert {cause.name for cause in causes} == {"exposure", "defocus"}
    again = with_causes(scene(100)[0], causes, 128, np.random.default_rng(0))
    assert cv2.absdiff(again, frames[0]).mean() < 2


def test_a_closer_lens_is_named_though_it_blurs_nothing(reference):
    [cause] = reference.explain_frames(predictions([scene(s, 1.4)[0] for s in NEW])).causes
    assert (cause.name, cause.amount) == ("scale", pytest.approx(1.4, abs=0.1))


def test_no_fault_is_named_for_no_change_or_for_more_contrast(reference):
    assert reference.explain_frames(predictions(images(NEW))).causes == []
    harder = images(NEW, lambda image: cv2.addWeighted(image, 1.8, image, 0, -88))
    found = reference.explain_frames(predictions(harder))
    assert found.unexplained > 0.5 and found.remainder


@pytest.mark.parametrize(("most", "is_outside"), [(0.5, True), (2.0, False)])
def test_a_cause_is_set_against_the_envelope(reference, most, is_outside):
    values = reference.measure(predictions(images(NEW, blurred)))
    shift = (values.mean(axis=0) - reference.values.mean(axis=0))[: len(LOOKS)]
    explainer = replace(reference.explainer, envelope={"defocus": (0, most)})
    assert explainer.explain(shift, 20).causes[0].outside_envelope is is_outside


def test_a_frame_of_more_pixels_has_objects_of_the_same_size(reference):
    image, size = scene(0)[0], len(LOOKS) - 1
    large = cv2.resize(image, None, fx=3, fy=3, interpolation=cv2.INTER_NEAREST)
    small, large = (reference.measurer.measure(one, detect([one])[0]) for one in (image, large))
    assert large[: size + 1] == pytest.approx(small[: size + 1], abs=1e-6)


@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 900, 3), (96, 128, 3)])
def test_any_frame_can_be_measured_even_with_no_box_in_the_reference(shape):
    nothing = np.zeros((0, 6))
    values = Measurer.of([128], [nothing]).measure(np.zeros(shape, np.uint8), nothing)
    assert np.isfinite(values[: len(LOOKS) - 1]).all()
