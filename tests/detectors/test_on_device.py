"""A GPU's path, on CPU tensors."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

from probe_assets import Patch
from probe_assets.core.progress import Progress
from probe_assets.core.verdicts import Matches, Thresholds, Verdict
from probe_assets.detectors.base import Aims, Labels
from probe_assets.detectors.class_map import match_classes
from probe_assets.detectors.letterbox import Letterbox
from probe_assets.detectors.model import find_model
from probe_assets.detectors.on_device.verdicts import DeviceLabels, rule_on
from probe_assets.detectors.torch_device import gpu_batch_size
from probe_assets.detectors.ultralytics_detector import UltralyticsDetector
from probe_assets.execution.engine import Engine
from probe_assets.execution.unit import ImageUnderTest
from probe_assets.faults.protocol import render
from probe_assets.faults.registry import choose_faults
from probe_assets.search.plan import SearchPlan
from probe_assets.search.tables import search_images
from probe_assets.settings.measuring import SearchSettings
from probe_assets.settings.model import ComputeSettings, ModelSettings
from probe_assets.settings.root import Settings
from tests.support import STARTER, assert_replays_in_plain_ultralytics

DEVICE, THRESHOLDS = "cpu:0", Thresholds()


@pytest.fixture(scope="module")
def detector():
    """With small batches, since a CPU pays for every blank frame."""
    with mock.patch.object(UltralyticsDetector, "batch_size", 8):
        return find_model(STARTER, ModelSettings()).open(DEVICE)


def candidates_on(truth):
    patches = [
        Patch(cx=x, cy=y, radius=20, spread=0.7, delta_b=48, delta_g=-48, delta_r=48)
        for x, y in (truth[:, :2] + truth[:, 2:4]) / 2
    ]
    return [(), tuple(patches), (replace(patches[0], radius=80),)]


def labels_of(truth, classes):
    return Labels(truth[:, :4], truth[:, 4:] == np.arange(classes))


@pytest.mark.parametrize(("gib", "side", "frames"), [(24, 320, 32), (24, 640, 9), (4, 1280, 1)])
def test_a_batch_follows_the_gpus_memory(gib, side, frames):
    gpu = mock.Mock(total_memory=gib * 2**30)
    with mock.patch.object(torch.cuda, "get_device_properties", return_value=gpu):
        assert gpu_batch_size("cuda", (side, side)) == frames


def test_verdicts_of_a_ragged_batch_equal_those_of_each_frame_on_a_cpu():
    rng, letterbox, size = np.random.default_rng(0), Letterbox((64, 64), 32), (90, 200)
    frames, labels, expected = [], [], []
    for objects in rng.integers(1, 6, 60):
        corners = rng.uniform(0, [170, 60], (objects, 2))
        truth = np.c_[corners, corners + 30, rng.integers(3, size=objects)]
        near = truth[rng.integers(objects, size=rng.integers(9))]
        boxes = letterbox.onto_input(near[:, :4] + rng.normal(0, 3, (len(near), 4)), *size)
        scores = np.sort(rng.uniform(0.05, 1, len(near)))[::-1]
        found = np.c_[boxes, scores, (near[:, 4] + (rng.random(len(near)) < 0.3)) % 3]
        frames.append(torch.from_numpy(np.vstack([found, np.zeros(6)])))
        labels.append(DeviceLabels.of(labels_of(truth, 3), letterbox, size, DEVICE))
        expected.append(Matches(truth, letterbox.restore(found, *size)))

    wide = Thresholds(clearance=0.03)
    rulings = rule_on(pad_sequence(frames, batch_first=True), labels, wide)
    assert {verdict for ruling in rulings for verdict in ruling.verdicts} == set(Verdict)
    assert not all(ruling.are_decisive.all() for ruling in rulings)
    for ruling, matches in zip(rulings, expected, strict=True):
        assert ruling.verdicts == matches.verdicts(wide)
        assert ruling.are_decisive.tolist() == matches.are_decisive(wide, 0.03).tolist()


def test_images_of_several_shapes_get_the_reference_answers_side_by_side(detector, dataset):
    scenes = [(one.read_image(), one.truth) for one in dataset.samples[:3]]
    image, truth = scenes.pop()
    scenes.append((cv2.resize(image, None, fx=1.5, fy=1), truth * [1.5, 1, 1.5, 1, 1]))
    scenes.append((np.zeros_like(image), truth))

    def judged(image, truth):
        labels = labels_of(truth, len(detector.names))
        return detector.prepare_verdicts(image, labels, THRESHOLDS)(candidates_on(truth))

    answers = detector.side_by_side([partial(judged, *scene) for scene in scenes])
    assert [len(answer[0][0]) > 0 for answer in answers] == [True, True, True, False]
    for (image, truth), answer in zip(scenes, answers, strict=True):
        for candidate, (found, ruling) in zip(candidates_on(truth), answer, strict=True):
            expected = detector.reference(render(image, candidate)[0])
            assert found == pytest.approx(expected, abs=0.05)
            assert ruling.verdicts == Matches(truth, expected).verdicts(THRESHOLDS)


def test_gradients_are_those_of_the_cpus_path(detector, dataset, monkeypatch):
    image, truth = dataset.samples[0].read_image(), dataset.samples[0].truth
    aims = [Aims(*labels_of(truth, len(detector.names)), np.zeros(len(truth), int))]
    (_, found), (_, expected) = (
        one.prepare_gradients(image, THRESHOLDS)([()], aims)[0]
        for one in (detector, find_model(STARTER, ModelSettings()).open())
    )
    assert np.abs(found - expected).max() < 0.01 * np.abs(expected).max()


def test_searches_side_by_side_take_fewer_passes_and_find_the_same(detector, dataset, monkeypatch):
    classes = match_classes(detector.names, dataset.names, {}, "")
    plan, passes = SearchPlan(Settings(), SearchSettings(evaluations=16)), []
    network = detector._network
    monkeypatch.setattr(network, "forward", lambda x: passes.append(x) or network.predict(x))
    tasks = [
        partial(job.run, ImageUnderTest(sample, sample.read_image(), detector, classes))
        for sample in dataset.samples[:2]
        for job in plan.jobs(sample, classes)
    ]
    together, shared_passes = detector.side_by_side(tasks), len(passes)
    assert any(tables["failures"] for tables in together)
    assert together == [detector.side_by_side([task])[0] for task in tasks]
    assert shared_passes < 0.7 * (len(passes) - shared_passes)


def test_a_whole_search_by_workers_replays_on_a_cpu(dataset, starter, tmp_path):
    compute = ComputeSettings.model_construct(device=DEVICE, workers=1)
    faults = choose_faults(["patch", "sticker"], {}, Path.cwd())
    plan = SearchPlan(Settings(), SearchSettings(evaluations=12, draws=1), faults, 0.1)
    with Engine(compute, tmp_path, Progress()) as engine:
        model = engine.load(find_model(STARTER, ModelSettings()), dataset.names)
        failures = search_images(engine, model, dataset.samples[:2], plan).failures
    assert model.images_at_once > 1
    assert set(failures["kind"]) == {"patch", "sticker"}
    patches, size = failures[failures["kind"] == "patch"], model.preprocessing["imgsz"]
    assert_replays_in_plain_ultralytics(patches, starter, dataset.root, size)
