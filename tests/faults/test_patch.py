import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from probe_assets import Patch
from probe_assets.faults.patch import patches_from_json
from probe_assets.faults.protocol import painted, render
from probe_assets.faults.stored import candidate_to_json

IMAGE = np.random.default_rng(0).integers(0, 256, (70, 110, 3), dtype=np.uint8)
deltas = st.floats(-48, 48)


def exact(low, high):
    """In 64ths, so that rounding cannot put a pixel on either side of the cutoff."""
    return st.integers(low * 64, high * 64).map(lambda number: number / 64)


patches = st.builds(
    Patch,
    cx=exact(-40, 150),
    cy=exact(-40, 110),
    radius=exact(1, 80),
    spread=st.floats(0.15, 0.8),
    delta_b=deltas,
    delta_g=deltas,
    delta_r=deltas,
)


def by_definition(patch):
    y, x = np.mgrid[:70, :110]
    squared = (x - patch.cx) ** 2 + (y - patch.cy) ** 2
    mask = np.exp(-squared / (2 * max(1, patch.spread * patch.radius) ** 2))
    mask *= squared <= (2 * patch.radius) ** 2
    return mask, mask[..., None] * [patch.delta_b, patch.delta_g, patch.delta_r]


@given(patches)
def test_windowed_painting_equals_the_full_frame_definition(patch):
    expected = np.clip(np.rint(IMAGE + by_definition(patch)[1]), 0, 255)
    assert np.array_equal(patch.apply(IMAGE), expected)


@given(patches)
def test_windowed_budget_equals_the_full_frame_definition(patch):
    mask, shift = by_definition(patch)
    touched = mask > 0.01
    expected = touched.mean() * np.percentile(abs(shift[touched]), 95) / 48 if touched.any() else 0
    assert patch.budget(70, 110) == pytest.approx(expected, rel=1e-9)


@given(st.lists(patches, min_size=1, max_size=3).map(tuple))
def test_painting_in_place_is_undone_and_json_is_exact(candidate):
    canvas = IMAGE.copy()
    with painted(canvas, candidate):
        assert np.array_equal(canvas, render(IMAGE, candidate)[0])
    assert np.array_equal(canvas, IMAGE)
    assert patches_from_json(candidate_to_json(candidate)) == candidate


def test_misuse_says_how_to_fix_the_call():
    numbers = {"cx": 1, "cy": 1, "spread": 0.5, "delta_b": 9, "delta_g": 0, "delta_r": 0}
    with pytest.raises(ValueError, match="above zero"):
        Patch(radius=0, **numbers)
    with pytest.raises(ValueError, match="finite"):
        Patch(radius=float("nan"), **numbers)
    with pytest.raises(ValueError, match="uint8"):
        Patch(radius=8, **numbers).apply(IMAGE / 255)
