"""What search, replay, export and training rely on, for every fault alike."""

import json
import re
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest

from probe_assets import Patch
from probe_assets.faults.built_in import EVERYDAY
from probe_assets.faults.registry import choose_faults
from tests.faults.scene import BOX, change, scene
from tests.support import REPOSITORY

NAMES = ["patch", *EVERYDAY, "oil_film:OilFilm"]
SURFACE = [name for name, fault in EVERYDAY.items() if fault.is_local]
IMAGE = scene()
every_fault = pytest.mark.parametrize("name", NAMES)


def draw(name, severity=1.0, box=BOX, seed=0):
    """One of its kind on the object in `box`. A patch's severity scales its colour."""
    rng, box = np.random.default_rng(seed), np.array(box, float)
    if name == "patch":
        (cx, cy), (b, g, r) = rng.uniform(box[:2], box[2:]), severity * rng.uniform(-48, 48, 3)
        return Patch(cx=cx, cy=cy, radius=9, spread=0.5, delta_b=b, delta_g=g, delta_r=r)
    (space,) = choose_faults([name], {}, REPOSITORY / "docs/examples").everyday
    return replace(space.draw(rng, 1.0, box), severity=severity)


def size_of(difference):
    return np.sqrt(np.mean(difference**2.0))


@every_fault
def test_severity_0_changes_nothing(name):
    assert not change(draw(name, 0.0), IMAGE).any()


@every_fault
def test_the_change_grows_with_severity_from_nothing(name):
    for seed in range(4):
        severities = (0.002, 0.2, 0.45, 0.7, 1.0)
        sizes = [size_of(change(draw(name, one, seed=seed), IMAGE)) for one in severities]
        assert all(milder < worse for milder, worse in pairwise(sizes)), sizes
        assert sizes[0] < 0.06 * sizes[-1]


@every_fault
@pytest.mark.parametrize(
    ("box", "height", "width"),
    [
        (BOX, 48, 64),
        ((0, 0, 20, 25), 48, 64),
        ((50, 30, 70, 55), 48, 64),
        ((30.2, 20.2, 30.6, 20.7), 48, 64),
        ((1, 20, 63, 22), 48, 64),
        ((30, 0, 31, 48), 48, 64),
        ((0, 0, 1, 1), 1, 1),
        ((0, 0, 500, 500), 2, 3),
        ((0, 0, 300, 300), 3, 700),
    ],
    ids=["usual", "corner", "over", "tiny", "flat", "tall", "one pixel", "huge box", "strip"],
)
def test_the_change_stays_in_its_region(name, box, height, width):
    image = scene(1, height, width)
    for seed, severity in enumerate((0.001, 0.5, 1.0)):
        fault = draw(name, severity, box, seed)
        with np.errstate(invalid="raise", divide="raise"):
            difference = change(fault, image)
        difference[fault.region(height, width).slices] = 0
        assert not difference.any()


@pytest.mark.parametrize("name", SURFACE)
def test_a_region_is_tight_and_cuts_nothing_off(name):
    image, box = scene(4, 80, 96), (BOX + 16) * 4
    for seed in range(4):
        fault = draw(name, box=box, seed=seed)
        region = fault.region(*image.shape[:2])
        inside = abs(change(fault, image))[region.slices].max(axis=2)
        border = np.concatenate([inside[0], inside[-1], inside[:, 0], inside[:, -1]])
        assert np.mean(border > 2) < 0.04
        assert inside.size < 4.2 * fault.side**2


@every_fault
def test_the_stored_form_gives_an_equal_fault_and_the_same_pixels(name):
    fault = draw(name, 0.7)
    restored = type(fault)(**json.loads(json.dumps(fault.stored())))
    assert restored == fault and hash(restored) == hash(fault)
    assert restored.kind == name and json.dumps(restored.stored()) == json.dumps(fault.stored())
    assert np.array_equal(change(restored, IMAGE), change(fault, IMAGE))


@every_fault
def test_it_moves_to_another_object(name):
    """The two objects are alike, so the same must happen to both, or to the frame round them."""
    twins = np.tile(np.pad(IMAGE, ((16, 16), (16, 16), (0, 0)), "reflect"), (1, 2, 1))
    first = BOX + 16
    fault = draw(name, box=first)
    expected = np.roll(change(fault, twins), 96 if fault.is_local else 0, axis=1)
    found = change(fault.moved(first, first + np.array([96, 0, 96, 0])), twins)
    assert expected.any() and size_of(found - expected) < 0.01 * size_of(expected)


@every_fault
def test_it_looks_the_same_at_ten_times_the_resolution(name):
    height, width = (48, 64) if draw(name).is_local else (32, 320)
    image, large = scene(1, height, width), scene(10, height, width)
    fault = draw(name)
    expected = change(fault, image)
    found = change(fault.moved(BOX, BOX * 10), large).astype(np.float32)
    # Noise and blocks match in strength only, and are sampled as a detector's resize does.
    is_random = name in ("sensor_noise", "compression")
    how = cv2.INTER_LINEAR if is_random else cv2.INTER_AREA
    found = cv2.resize(found, (width, height), interpolation=how)
    assert size_of(found) == pytest.approx(size_of(expected), rel=0.2)
    assert is_random or size_of(found - expected) < 0.25 * size_of(expected)


@pytest.mark.parametrize("name", NAMES[1:])
def test_the_description_follows_the_severity_and_never_says_0(name):
    texts = [draw(name, severity).describe("nut") for severity in (0.001, 0.5, 1.0)]
    assert len(set(texts)) == 3
    assert all(float(number) > 0 for text in texts for number in re.findall(r"\d[\d.]*", text))


@pytest.mark.parametrize("name", ["scratch", "dirt"])
def test_fine_detail_is_no_harsher_on_a_large_frame_that_is_shrunk_by_skipping_pixels(name):
    def as_seen(zoom):
        frame = np.full((48 * zoom, 416 * zoom, 3), 125, np.uint8)
        changes = (change(draw(name, 0.1, BOX * zoom, seed), frame) for seed in range(6))
        return size_of(np.stack([one[zoom // 2 :: zoom, zoom // 2 :: zoom] for one in changes]))

    assert as_seen(10) == pytest.approx(as_seen(1), rel=0.2)
