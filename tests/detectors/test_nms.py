"""A model is tested with the NMS that it ships with."""

import numpy as np
import pytest
import torch
from torchvision.ops import batched_nms

from probe_assets.detectors.decoding import suppress
from probe_assets.detectors.model import find_model
from probe_assets.settings.model import ModelSettings
from tests.detectors.test_contract import assert_same_detections
from tests.support import STARTER

BLANK = np.zeros((64, 64, 3), np.uint8)


@pytest.mark.parametrize(("settings", "iou"), [({}, 0.7), ({"nms_iou": 0.3}, 0.3)])
@pytest.mark.parametrize("agnostic", [False, True])
def test_suppression_equals_torchvisions_even_outside_the_frame(settings, iou, agnostic):
    rng = np.random.default_rng(0)
    corners = rng.uniform(-150, -50, (900, 2))
    rows = np.c_[corners, corners + rng.uniform(20, 40, (900, 2)), rng.uniform(0.1, 1, 900)]
    rows = np.c_[rows, rng.integers(3, size=900)]
    boxes, scores, classes = torch.from_numpy(rows + np.r_[[200] * 4, 0, 0]).split([4, 1, 1], 1)
    kept = batched_nms(boxes, scores[:, 0], classes[:, 0] * (not agnostic), iou)
    found = suppress(rows, ModelSettings(agnostic_nms=agnostic, **settings))
    assert len(found) < 900 and np.array_equal(found, rows[kept])


@pytest.mark.parametrize(
    ("settings", "confidences"),
    [({}, [0.9, 0.8, 0.7]), ({"nms_iou": 0.5}, [0.9, 0.7]), ({"agnostic_nms": True}, [0.9])],
)
def test_a_python_model_gets_nms_only_when_asked(settings, confidences):
    detector = find_model("tests.detectors.plugins:overlapping", ModelSettings(**settings)).open()
    assert detector.reference(BLANK)[:, 4].tolist() == confidences
    assert (detector.preprocessing["nms_iou"] is None) == (not settings)


@pytest.mark.parametrize("agnostic", [False, True])
def test_a_checkpoint_gives_the_boxes_of_predict(starter, dataset, agnostic):
    image = dataset.samples[0].read_image()
    detector = find_model(
        STARTER, ModelSettings(confidence_floor=1e-3, agnostic_nms=agnostic)
    ).open()
    expected = starter.predict(image, conf=1e-3, agnostic_nms=agnostic, verbose=False)[0].boxes
    for found in (detector.reference(image), detector.detect([image])[0]):
        assert len(found) == len(expected)
        assert_same_detections(found, expected.data.numpy())


def test_an_export_with_nms_claims_no_floor(exported):
    assert find_model(exported(nms=True), ModelSettings()).open().preprocessing == (
        find_model(exported(), ModelSettings()).open().preprocessing
        | {"nms_iou": None, "confidence_floor": None}
    )
