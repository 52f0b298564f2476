"""Each fault does as much as its description says, measured from the pixels."""

import re
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from probe_assets.faults.built_in import EVERYDAY
from probe_assets.faults.registry import choose_faults
from probe_assets.faults.space import capped
from tests.faults.scene import change
from tests.support import REPOSITORY

SQUARE, THIN = (100, 100, 300, 300), (0, 175, 400, 225)


def draws(name, box=SQUARE, limits=None):
    """Faults at severity 0.5, whatever their parameters, with the first number that each states."""
    (space,) = choose_faults([name], {name: limits or {}}, REPOSITORY).everyday
    for seed in range(6):
        fault = space.draw(np.random.default_rng(seed), 0.5, np.array(box, float))
        yield fault, float(re.search(r"\d[\d.]*", fault.describe("nut"))[0])


def flat(level):
    return np.full((400, 400, 3), level, np.uint8)


@pytest.mark.parametrize("box", [SQUARE, THIN])
@pytest.mark.parametrize("name", ["sticker", "dirt"])
def test_the_share_of_the_box_that_is_covered(name, box):
    x1, y1, x2, y2 = box
    for fault, stated in draws(name, box):
        cover = 1 - (change(fault, flat(255)) + 255 - change(fault, flat(0)))[y1:y2, x1:x2] / 255
        assert 100 * np.mean(cover > 0.3) == pytest.approx(stated, rel=0.06)


def test_the_strength_and_extent_of_glare():
    for fault, stated in draws("glare"):
        glow = change(fault, flat(55))[..., 0] / 2
        assert glow.max() == pytest.approx(stated, abs=0.5)
        assert np.sum(glow >= stated / 2) / 200**2 == pytest.approx(1 / 3, abs=0.02)


def test_the_depth_of_a_shadow():
    for fault, stated in draws("shadow"):
        assert -change(fault, flat(200)).min() / 2 == pytest.approx(stated, abs=0.5)


def test_the_width_of_a_scratch():
    level = {"angle": 0, "lines": 1, "tone": 1, "x": 0, "y": 0}
    fault = EVERYDAY["scratch"](name="scratch", severity=0.8, seed=0, box=SQUARE, **level)
    across_it = change(fault, flat(0))[:, 200, 0]
    assert fault.describe("nut") == "a light scratch, 4% as wide as the nut"
    assert across_it.sum() / across_it.max() == pytest.approx(0.04 * 200, rel=0.03)


@pytest.mark.parametrize("side", [16, 60, 400])
@pytest.mark.parametrize(("name", "sigmas"), [("defocus", 0.5**0.5), ("motion", 12**0.5)])
def test_the_spread_of_a_blur(name, sigmas, side):
    """`sigmas` is the stated length over the root mean square distance that light moves."""
    steps = flat(40), flat(40)
    steps[0][:, 200:], steps[1][200:] = 220, 220
    for fault, stated in draws(name, (0, 0, side, side)):
        across, down = (fault.render(step)[0][..., 0].astype(int) for step in steps)
        spreads = np.diff([across[200], down[:, 200]]) / 180
        offsets = np.arange(399) - 199
        assert abs(spreads @ offsets).max() < 0.1
        spread = np.sqrt(np.sum(spreads @ offsets**2))
        assert sigmas * spread == pytest.approx(stated / 100 * side, rel=0.15)


@pytest.mark.parametrize("side", [30, 300])
def test_the_sigma_of_noise(side):
    for fault, stated in draws("sensor_noise", (0, 0, side, side)):
        noise = change(fault, np.full((100, 1600, 3), 128, np.uint8))
        assert noise.std() == pytest.approx(stated, rel=0.03)


def test_the_largest_gain_of_a_cast():
    for fault, stated in draws("colour_cast"):
        assert abs(change(fault, flat(200))).max() / 2 == pytest.approx(stated, abs=0.5)


@pytest.mark.parametrize(
    ("limits", "text", "level"),
    [
        ({"darker": 2, "brighter": 0}, "1 stop darker", 137),
        ({"darker": 0, "brighter": 0.8}, "0.4 stops brighter", 213),
    ],
)
def test_stops_are_of_linear_light_and_a_way_can_be_closed(limits, text, level):
    for fault, _ in draws("exposure", limits=limits):
        assert (fault.describe("nut"), fault.render(flat(188))[0].max()) == (text, level)


@pytest.mark.parametrize("lamp", [(40, 40, 230), (70, 90, 40)])
def test_a_sticker_leaves_half_of_a_lit_lamp(lamp):
    unlit, box = flat(50), np.array([40.0, 10, 80, 110])
    lit = cv2.circle(unlit.copy(), (60, 30), 10, lamp, -1)
    (space,) = choose_faults(["sticker"], {}, Path()).everyday
    on_lamp = replace(space.draw(np.random.default_rng(0), 1.0, box), x=0, y=-0.3, aspect=1)

    def seen(sticker):
        return (sticker.render(lit)[0] == lamp).all(axis=2).sum() / (lit == lamp).all(axis=2).sum()

    assert seen(on_lamp) == 0 and seen(capped(on_lamp, lit, box[None])) > 0.35
    assert capped(on_lamp, unlit, box[None]) == on_lamp


def test_a_blur_that_is_trained_on_is_taken_at_the_smallest_label():
    labels, typical = np.array([[0.0, 0, 80, 80], [0, 0, 5, 20]]), np.array([0.0, 0, 40, 40])
    for space in choose_faults(["camera"], {}, Path()).everyday:
        fault = space.draw(np.random.default_rng(0), 0.8, typical)
        is_a_length = space.name in ("defocus", "motion", "low_resolution")
        assert capped(fault, flat(50), labels).severity == (0.2 if is_a_length else 0.8)
        assert capped(fault, flat(50), labels[:1]) == capped(fault, flat(50), labels[:0]) == fault


def test_the_manual_gives_every_limit():
    page = (REPOSITORY / "docs/faults.md").read_text().partition("## Scenarios")[0]
    for name, fault in EVERYDAY.items():
        (row,) = re.findall(rf"^\| `{name}` .*", page, flags=re.M)
        for key, (default, low, high) in fault.limits().items():
            assert f"`{key}: {default:g}`" in row and f"{low:g} to {high:g}" in row
