import json
from pathlib import Path

import numpy as np
import pytest

from probe_assets import Patch, judge
from probe_assets.core.verdicts import Matches


def cases(name):
    return [json.loads(line) for line in Path(__file__).with_name(name).read_text().splitlines()]


@pytest.mark.parametrize("case", cases("patches.jsonl"))
def test_patch_matches_the_authors_code(case):
    patch, size = Patch(**case["patch"]), (case["height"], case["width"])
    assert patch.budget(*size) == pytest.approx(case["budget"], rel=0.005)
    image = patch.apply(np.full((*size, 3), case["fill_bgr"], np.uint8)).astype(int)
    for pixel in case["pixels"]:
        assert np.abs(image[pixel["y"], pixel["x"]] - pixel["bgr"]).max() <= 1


@pytest.mark.parametrize("case", cases("verdicts.jsonl"))
def test_verdicts_and_objectives_match_the_authors_code(case):
    assert judge(case["truth"], case["detections"]) == case["verdicts"]
    matches = Matches(np.array(case["truth"]), np.array(case["detections"]).reshape(-1, 6))
    confidence, iou = matches.best_of_same_class()
    assert (confidence.mean(), iou.mean()) == pytest.approx((case["f1"], case["f2"]), abs=1e-6)
