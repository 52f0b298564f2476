import cv2
import numpy as np
import pytest
import torch

from probe_assets.core.routes import FADE
from probe_assets.core.verdicts import Thresholds
from probe_assets.detectors.base import Aims
from probe_assets.detectors.checkpoint import load_network
from probe_assets.detectors.incremental.network import IncrementalNetwork, as_input, raw_output
from probe_assets.detectors.model import find_model
from probe_assets.detectors.ultralytics_detector import UltralyticsDetector
from probe_assets.settings.model import ModelSettings
from tests.support import STARTER


@pytest.mark.parametrize("architecture", ["yolov8n", "yolo11n", "yolo26n"])
def test_the_fast_paths_gradient_is_autograds(untrained, dataset, architecture):
    network = load_network(untrained(architecture), trust=False, origin="")
    network.end2end = False
    network.fuse(verbose=False)
    inputs = as_input(dataset.samples[0].read_image()[None, :96, :128]).requires_grad_()
    plain, fast = raw_output(network(inputs)), IncrementalNetwork(network)(inputs, floor=0.0)
    widths = fast.xyxy[..., 2] - fast.xyxy[..., 0]
    for ours, theirs in ((fast.scores.logit(), plain[:, 4:].logit()), (widths, plain[:, 2])):
        found, expected = (
            torch.autograd.grad(one.sum(), inputs, retain_graph=True)[0] for one in (ours, theirs)
        )
        assert (found - expected).norm() < 1e-3 * expected.norm()


@pytest.mark.parametrize("as_on_a_gpu", [False, True])
def test_a_step_down_the_gradient_fades_the_object_that_was_aimed_at(
    dataset, monkeypatch, as_on_a_gpu
):
    if as_on_a_gpu:
        monkeypatch.setattr(UltralyticsDetector, "_try_fast_path", lambda self: None)
    detector = find_model(STARTER, ModelSettings()).open()
    assert detector.has_gradients and bool(detector.fast_path) != as_on_a_gpu
    image = dataset.samples[0].read_image()[20:]  # So that the input is padded.
    aimed = detector.reference(image)[:1]
    own = np.arange(len(detector.names)) == aimed[:, 5:]
    aims = [Aims(aimed[:, :4], own, np.array([FADE]))]
    ((found, gradient),) = detector.prepare_gradients(image, Thresholds())([()], aims)
    assert np.abs(found - aimed).max(axis=1).min() < 0.5

    def confidence_after(levels):
        step = np.sign(cv2.resize(gradient, image.shape[1::-1])) * levels
        boxes = detector.reference(np.clip(image + step, 0, 255).astype(np.uint8))
        is_same = np.abs(boxes[:, :4] - aimed[0, :4]).max(axis=1) < 5
        return boxes[is_same & (boxes[:, 5] == aimed[0, 5]), 4].max(initial=0)

    assert confidence_after(-2) < aimed[0, 4] - 0.02 and confidence_after(1) > aimed[0, 4]


def test_screening_is_near_the_reference_pass(dataset, monkeypatch):
    monkeypatch.delenv("PROBE_FLOAT32")  # The bound allows for bfloat16 too.
    detector, image = find_model(STARTER, ModelSettings()).open(), dataset.samples[0].read_image()
    (rough,), exact = detector.screen(image)([()]), detector.reference(image)
    firm = exact[exact[:, 4] > 0.5]
    assert len(firm) and np.abs(firm[:, None] - rough).max(axis=2).min(axis=1).max() < 1


def test_a_grey_models_gradient_is_spread_over_the_colours(untrained, dataset):
    detector = find_model(untrained("yolo11n", 1), ModelSettings(confidence_floor=1e-6)).open()
    aims = [Aims(np.array([[40.0, 40, 300, 300]]), np.ones((1, 80), bool), np.array([FADE]))]
    differentiate = detector.prepare_gradients(
        dataset.samples[0].read_image(), Thresholds(iou=0.01)
    )
    blue, green, red = np.abs(differentiate([()], aims)[0][1]).sum(axis=(0, 1))
    assert 0 < blue < red < green


def test_a_network_that_cannot_be_differentiated_says_so_and_is_still_searched(monkeypatch):
    def refuse(*_):
        raise RuntimeError("no derivative")

    monkeypatch.setattr(torch.autograd, "grad", refuse)
    detector = find_model(STARTER, ModelSettings()).open()
    assert not detector.has_gradients and "without gradients" in detector.notes[-1]
