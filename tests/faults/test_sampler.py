import pickle
import random

import numpy as np
import pytest

from probe_assets import FaultSampler, ProbeError

IMAGE = np.random.default_rng(0).integers(60, 200, (120, 200, 3), dtype=np.uint8)
BOXES = [[10, 10, 50, 50], [140, 60, 190, 110]]


def changed(sampler, boxes=BOXES, seed=0):
    return (sampler(IMAGE, boxes, np.random.default_rng(seed)) != IMAGE).any(axis=2)


def test_a_surface_fault_lies_on_each_object_and_a_camera_fault_on_the_frame():
    before, is_changed = IMAGE.copy(), changed(FaultSampler("sticker", share=1))
    assert (
        is_changed[:, :80].any() and is_changed[:, 110:].any() and not is_changed[:, 80:110].any()
    )
    assert changed(FaultSampler("patch", share=1))[10:50, 10:50].any()
    assert changed(FaultSampler("haze", share=1), boxes=[]).mean() > 0.5
    assert not changed(FaultSampler("patch,surface", share=1), boxes=[]).any()
    assert np.array_equal(IMAGE, before)


def test_its_share_of_images_change():
    sampler = FaultSampler("sticker", share=0.25)
    assert 10 <= sum(changed(sampler, seed=seed).any() for seed in range(80)) <= 30


def test_a_copy_in_a_loaders_worker_follows_that_workers_seed():
    sampler = pickle.loads(pickle.dumps(FaultSampler("patch,everyday", share=1)))
    drawn = []
    for seed in (1, 2, 1):
        random.seed(seed)
        drawn.append(sampler(IMAGE, BOXES).tobytes())
    assert drawn[0] == drawn[2] != drawn[1]


@pytest.mark.parametrize(
    ("image", "boxes", "message"),
    [
        (IMAGE / 255, BOXES, "uint8"),
        (IMAGE.transpose(2, 0, 1), BOXES, "height x width x 3"),
        (IMAGE, [[0.1, 0.1, 0.3, 0.3]], "in pixels"),
        (IMAGE, [[90, 90, 20, 20]], "x1 y1 x2 y2"),
    ],
)
def test_other_layouts_are_refused(image, boxes, message):
    with pytest.raises(ValueError, match=message):
        FaultSampler()(image, boxes)


def test_a_misspelt_fault_is_refused_at_once():
    with pytest.raises(ProbeError, match="Did you mean `glare`"):
        FaultSampler("glair")
