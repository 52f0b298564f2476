"""One body of tests for every adapter."""

import numpy as np
import pytest

from probe_assets import Patch, judge
from probe_assets.core.boxes import pairwise_iou
from probe_assets.detectors.model import find_model
from probe_assets.faults.protocol import render
from probe_assets.settings.model import ModelSettings
from tests.support import STARTER

EXPORTS = {
    "onnx-fixed": {},
    "onnx-fixed-batch": {"batch": 2},
    "onnx-dynamic": {"dynamic": True},
    "onnx-nms": {"nms": True, "conf": 0.05},
    "onnx-nms-dynamic": {"nms": True, "dynamic": True, "conf": 0.05},
}
TRAINED = ["checkpoint", "callable", *EXPORTS]
UNTRAINED = ["yolov8n", "yolo26n", "yolo11n-seg", "rtdetr-l", "onnx-yolo11n-seg"]
CANDIDATES = [
    (Patch(cx=x, cy=y, radius=40, spread=0.6, delta_b=40, delta_g=-40, delta_r=20),)
    for x, y in ((0, 0), (200, 150), (383, 290))
]


@pytest.fixture(scope="module")
def detector(request, exported, untrained):
    kind, settings = request.param, ModelSettings()
    if kind in EXPORTS:
        name = exported(**EXPORTS[kind])
    elif kind in UNTRAINED:
        name = untrained(kind.removeprefix("onnx-"))
        name = exported(name) if kind.startswith("onnx-") else name
        settings = ModelSettings(confidence_floor=1e-4)
    else:
        name = STARTER if kind == "checkpoint" else "tests.detectors.plugins:plain_yolo"
    return find_model(name, settings).open()


def assert_same_detections(found, expected):
    """The strongest few, in any order: near-ties among the weak ones may fall either way."""
    assert len(expected)
    for row in expected[:5]:
        twins = found[(found[:, 5] == row[5]) & (abs(found[:, 4] - row[4]) < 1e-4)]
        assert abs(twins[:, :4] - row[:4]).max(axis=1).min() < 0.05


@pytest.mark.parametrize("detector", TRAINED + UNTRAINED, indirect=True)
def test_batches_and_patched_views_agree_with_the_reference(detector, dataset):
    square = dataset.samples[0].read_image()
    images = [square[:300].copy(), square, square[:, :250].copy()]
    untouched = images[0].copy()
    for image, found in zip(images, detector.detect(images), strict=True):
        assert_same_detections(found, detector.reference(image))
        assert set(found[:, 5]) <= set(detector.names)
        assert (np.diff(found[:, 4]) <= 0).all()
    for candidate, found in zip(CANDIDATES, detector.prepare(images[0])(CANDIDATES), strict=True):
        assert_same_detections(found, detector.reference(render(images[0], candidate)[0]))
    assert np.array_equal(images[0], untouched)


@pytest.mark.parametrize("detector", TRAINED, indirect=True)
def test_trained_models_see_what_plain_ultralytics_sees(detector, dataset, starter):
    sample = dataset.samples[0]
    found = detector.reference(sample.read_image())
    plain = starter.predict(sample.path, conf=0.05, verbose=False)[0].boxes.data.numpy()
    assert detector.names == dataset.names
    assert len(found) == len(plain)
    assert_same_detections(found, plain)
    assert "correct" in judge(sample.truth, found)
    # On an oblong image, a fixed-size export is padded further, so its scores differ a little.
    oblong = detector.reference(np.pad(sample.read_image(), ((0, 0), (0, 100), (0, 0))))
    assert pairwise_iou(plain[:1], oblong).max() > 0.7


def test_an_rt_detr_export_sees_what_its_checkpoint_sees(untrained, exported, dataset):
    settings, checkpoint = ModelSettings(confidence_floor=1e-4), untrained("rtdetr-l")
    image = dataset.samples[0].read_image()[:300].copy()
    ours, theirs = (
        find_model(name, settings).open() for name in (exported(checkpoint), checkpoint)
    )
    assert_same_detections(ours.reference(image), theirs.reference(image))
