import cv2
import numpy as np
import pytest
import torch
import torchvision

from probe_assets import Patch
from probe_assets.detectors.checkpoint import load_network
from probe_assets.detectors.incremental import activations
from probe_assets.detectors.incremental.cropped import CroppedNetwork
from probe_assets.detectors.incremental.network import IncrementalNetwork, as_input, raw_output
from probe_assets.detectors.letterbox import Letterbox
from probe_assets.detectors.model import find_model
from probe_assets.detectors.on_device.painter import painter_for
from probe_assets.faults.protocol import render
from probe_assets.settings.model import ModelSettings
from tests.support import STARTER


def patch_at(x, y, radius=12):
    return Patch(cx=x, cy=y, radius=radius, spread=0.7, delta_b=48, delta_g=-48, delta_r=48)


@pytest.mark.parametrize("architecture", ["yolov8n", "yolo11n", "yolo26n"])
@pytest.mark.parametrize("size", [(384, 224), (160, 352)])
def test_raw_outputs_equal_a_full_pass(untrained, dataset, architecture, size):
    network = load_network(untrained(architecture), trust=False, origin="")
    network.end2end = False
    network.fuse(verbose=False)
    clean = cv2.resize(dataset.samples[0].read_image(), size)
    right, bottom = size[0] - 1, size[1] - 1
    places = [(0, 0), (right, 0), (0, bottom), (right, bottom), (right / 2, 0), (81.3, 77.7)]
    candidates = [(), *[(patch_at(*place),) for place in places], (patch_at(90, 90, 80),)]
    variants = [
        render(clean, one)[0] for one in (*candidates, (patch_at(9, 9), patch_at(140, 200)))
    ]

    with torch.inference_mode():
        expected = raw_output(network(as_input(np.stack(variants)))).transpose(1, 2)
    found = IncrementalNetwork(network).prepare(clean, floor=0.0, always_windows=True)(variants)
    xyxy = torchvision.ops.box_convert(expected[..., :4], "cxcywh", "xyxy")
    # Untrained scores are tiny, so they are compared as logits, where a patch moves them.
    logits = expected[..., 4:].logit()
    assert (logits[1:] - logits[0]).abs().amax(dim=(1, 2)).min() > 1e-2
    assert (found.scores.logit() - logits).abs().max() < 1e-4
    assert (found.xyxy - xyxy).abs().max() < 0.01


def test_changes_all_over_the_frame_take_the_dense_pass(dataset, monkeypatch):
    detector = find_model(STARTER, ModelSettings(imgsz=384)).open()
    image, dense, sizes = dataset.samples[0].read_image(), detector.fast_path.dense, []

    def counted(fitted, floor):
        sizes.append(len(fitted))
        return dense(fitted, floor)

    monkeypatch.setattr(detector.fast_path, "dense", counted)
    small, scattered = (patch_at(90, 90),), (patch_at(9, 9), patch_at(370, 370))
    prepared = detector.prepare(image)
    for batch in ([scattered] * 3, [small] * 2):
        expected = detector.reference(render(image, batch[0])[0])
        assert len(expected) and np.allclose(prepared(batch)[-1], expected, atol=1e-3)
    assert sizes == [3]


def test_a_crop_screens_local_faults_nearly_as_the_whole_frame_does(dataset):
    settings = ModelSettings(imgsz=640)
    network = find_model(STARTER, settings).open().fast_path
    scene = cv2.resize(dataset.samples[0].read_image(), (320, 320))
    clean = cv2.copyMakeBorder(scene, 32, 96, 192, 0, cv2.BORDER_CONSTANT, value=(114,) * 3)
    cropped = CroppedNetwork(network, clean, settings)
    assert cropped.window.left > 0 and cropped.window.height < len(clean)

    zoom = 320 / dataset.samples[0].width
    centres = dataset.samples[0].truth[:, :4].reshape(-1, 2, 2).mean(axis=1) * zoom + (192, 32)
    frames = [clean, render(clean, tuple(patch_at(*one) for one in centres))[0]]
    rough, exact = cropped(frames).scores, network.dense(frames, 0.05).scores
    errors, effect = (rough - exact).abs().amax(dim=(1, 2)), (exact[1] - exact[0]).abs().max()
    assert errors[0] < 1e-4 and 0 < errors[1] < 0.2 * effect
    assert torch.equal(cropped([clean // 2]).scores, network.dense([clean // 2], 0.05).scores)


def test_it_is_on_for_yolo_and_says_so_when_it_is_off(untrained):
    assert find_model(STARTER, ModelSettings()).open().fast_path
    detector = find_model(untrained("rtdetr-l"), ModelSettings()).open()
    assert not detector.fast_path
    assert "fast path is off" in detector.notes[0]


def test_the_self_check_catches_a_wrong_result(monkeypatch):
    monkeypatch.setattr(activations.Changed, "__add__", lambda self, other: other)
    detector = find_model(STARTER, ModelSettings()).open()
    assert not detector.fast_path
    assert "it is off by" in detector.notes[0]


@pytest.mark.parametrize("size", [(416, 416), (1280, 720), (333, 501), (100, 77)])
def test_letterboxing_equals_ultralytics_and_the_device_painter_equals_both(yolo, dataset, size):
    from ultralytics.data.augment import LetterBox

    image, letterbox = cv2.resize(dataset.samples[0].read_image(), size), Letterbox((320, 320), 32)
    assert np.array_equal(letterbox.fit(image), LetterBox(320, auto=True)(image=image))
    candidates = [(patch_at(3, 5, 40),), (patch_at(50, 60), patch_at(55, 62))]
    expected = as_input(np.stack([letterbox.fit(render(image, one)[0]) for one in candidates]))
    levels = (painter_for(letterbox, image, "cpu:0")(candidates) - expected).abs() * 255
    assert levels.max() < 1.01
    assert (levels > 0.5).float().mean() < 0.002
