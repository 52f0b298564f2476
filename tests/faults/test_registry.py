from pathlib import Path

import numpy as np
import pytest

from probe_assets import ProbeError
from probe_assets.faults.built_in import EVERYDAY
from probe_assets.faults.everyday import CameraFault
from probe_assets.faults.registry import choose_faults
from probe_assets.faults.space import nudged

BOX = np.array([10.0, 10, 50, 40])


class Undescribed(CameraFault):
    def capture(self, image):
        return image // 2


class Unscaled(Undescribed):
    def describe(self, object_name):
        return "half as bright"


class Unseeded(Unscaled):
    def capture(self, image):
        return np.random.default_rng().permutation(image)


class Idle(Unscaled):
    def capture(self, image):
        return image


class Cropping(Unscaled):
    def capture(self, image):
        return image[5:]


class Incomplete(Unscaled):
    depth: float


def choose(*names, **limits):
    return choose_faults(names, limits, Path())


def test_groups_spellings_and_order_do_not_change_the_choice():
    assert choose("camera", "surface") == choose("everyday", "haze")
    assert [space.name for space in choose("everyday").everyday] == list(EVERYDAY)
    assert choose("HAZE", "patch", "Sticker") == choose("patch", "sticker", "haze")
    assert [choose(name).has_patch for name in ("patch", "everyday")] == [True, False]


def test_a_limit_is_given_bare_or_by_name_and_is_stored_with_the_fault():
    (space,) = choose("sticker", sticker=0.05).everyday
    (key,) = space.limits
    assert (space,) == choose("sticker", sticker={key: 0.05}).everyday
    assert space.draw(np.random.default_rng(0), 1, BOX).stored()[key] == 0.05


@pytest.mark.parametrize("name", EVERYDAY)
def test_draws_and_nudges_stay_within_bounds(name):
    rng, (space,) = np.random.default_rng(0), choose(name).everyday
    for _ in range(20):
        fault = nudged(space.draw(rng, 0.5, BOX), rng, step=1)
        assert fault.severity == 0.5
        for key, bounds in fault.parameters().items():
            assert bounds.low <= getattr(fault, key) <= bounds.high


@pytest.mark.parametrize(
    ("name", "limits", "message"),
    [
        ("stiker", {}, "`stiker` is not a fault. Did you mean `sticker`?"),
        ("haze", {"hazy": 0.5}, "fault_limits: `hazy` is not a fault"),
        ("haze", {"camera": 0.5}, "`camera` has no limit of its own"),
        ("haze", {"haze": 60}, "cannot be 60. Choose from"),
        ("exposure", {"exposure": 0}, "a limit of 0 changes nothing"),
        ("haze", {"sticker": 15}, "cannot be 15"),
        ("haze", {"haze": {"depth": 0.5}}, "`depth` is not a limit of this fault"),
        ("nowhere:Fault", {}, "cannot be imported"),
        ("json:loads", {}, "is not a subclass"),
        (f"{__name__}:Undescribed", {}, "has no `describe` method"),
        (f"{__name__}:Unscaled", {}, "paints the same at every severity"),
        (f"{__name__}:Unseeded", {}, "paints other pixels each time"),
        (f"{__name__}:Idle", {}, "changes nothing"),
        (f"{__name__}:Cropping", {}, "failed with ValueError"),
        (f"{__name__}:Incomplete", {}, "cannot be made"),
    ],
)
def test_a_wrong_name_limit_or_fault_is_named(name, limits, message):
    with pytest.raises(ProbeError) as refusal:
        choose(name, **limits)
    assert message in str(refusal.value)
