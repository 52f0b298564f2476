from types import SimpleNamespace

import pytest

from probe_assets.analysis.caveats import caveats
from probe_assets.settings.model import ModelSettings
from tests.support import sample_of, scored


@pytest.mark.parametrize(
    ("budgets", "frame", "tile", "expected"),
    [
        ([0.01, 0], 640, None, []),
        ([0, 0], 640, None, ["gets no object right on clean images"]),
        ([0.01, 2e-5], 640, None, ["1 objects break under a patch so small"]),
        ([0.01, 0.01], 5120, None, ["100% of the objects shrink to under 8 px"]),
        ([0.01, 0.01], 5120, 640, []),
    ],
)
def test_a_score_that_says_little_comes_with_the_reason(budgets, frame, tile, expected):
    model = SimpleNamespace(name="best.pt", settings=ModelSettings(tile=tile))
    loaded = SimpleNamespace(model=model, preprocessing={"imgsz": 320})
    samples = [sample_of([[0, 0, 40, 40, 0]] * 2, size=frame)]
    said = list(caveats(scored(budgets)[0], samples, loaded))
    assert len(said) == len(expected) and all(map(str.__contains__, said, expected))
