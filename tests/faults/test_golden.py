"""Stored failures must replay, so neither these numbers nor their pictures may ever change.

For a new fault, add its numbers and run `python -m tests.faults.test_golden`.
"""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from probe_assets.faults.built_in import EVERYDAY
from tests.faults.scene import BOX, scene

GOLDEN = Path(__file__).parent / "golden"
NUMBERS = {
    "glare": {"whiteness": 0.7, "angle": 30, "aspect": 2},
    "shadow": {"darkness": 0.5, "angle": 200, "softness": 0.3},
    "scratch": {"width": 0.05, "angle": 65, "lines": 2.5, "tone": -0.2},
    "sticker": {"share": 0.15, "angle": 20, "aspect": 1.7, "blue": 30, "green": 210, "red": 240},
    "smudge": {"sigma": 0.05, "angle": 110, "aspect": 1.5},
    "dirt": {"share": 0.2, "rust": 0.8, "lightness": 0.7},
    "defocus": {"sigma": 0.06},
    "motion": {"length": 0.25, "angle": 125},
    "sensor_noise": {"sigma": 16},
    "exposure": {"darker": 3, "brighter": 1, "direction": -0.1},
    "haze": {"opacity": 0.6, "grey": 200},
    "colour_cast": {"gain": 0.25, "hue": 40},
    "compression": {"quality": 15},
    "low_resolution": {"pixel": 0.08},
}
OTHER_SIGN = {"scratch": {"tone": 0.2, "lines": 1.5}, "exposure": {"direction": 0.1}}
SMALL, LARGE = scene(), scene(10)


def stored_form(name):
    on_object = {"box": tuple(BOX.tolist()), "x": 0.2, "y": -0.15}
    place = on_object if EVERYDAY[name].is_local else {"side": 30}
    return {"name": name, "severity": 0.9, "seed": 7, **place, **NUMBERS[name]}


def picture(name, strength=1.0):
    """Severe, mild, and on a large object: several faults have a method for each."""
    severe = EVERYDAY[name](**stored_form(name) | {"severity": 0.9 * strength})
    mild = replace(severe, severity=0.1 * strength, **OTHER_SIGN.get(name, {}))
    large = severe.moved(BOX, BOX * 10).render(LARGE)[0][5::10, 5::10]
    return np.hstack([severe.render(SMALL)[0], mild.render(SMALL)[0], large])


def matches(found, name):
    """Builds of OpenCV round differently, which can also tip a pixel at a speck's rim."""
    difference = found.astype(int) - cv2.imread(str(GOLDEN / f"{name}.png"))
    return np.mean(abs(difference) > 1) < 0.0005 and abs(difference.mean()) < 0.25


@pytest.mark.parametrize("name", EVERYDAY)
def test_the_stored_form_and_its_pixels_are_as_released(name):
    assert EVERYDAY[name](**stored_form(name)).stored() == stored_form(name)
    assert matches(picture(name), name)


@pytest.mark.parametrize("name", EVERYDAY)
def test_a_fault_a_twentieth_weaker_would_be_noticed(name):
    assert not matches(picture(name, 0.95), name)


if __name__ == "__main__":
    for name in EVERYDAY:
        if not (GOLDEN / f"{name}.png").exists():
            cv2.imwrite(str(GOLDEN / f"{name}.png"), picture(name))
