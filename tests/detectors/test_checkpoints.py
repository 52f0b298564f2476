"""Checkpoints as Ultralytics' options and users' folders leave them."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from probe_assets.detectors.checkpoint import load_network
from probe_assets.detectors.class_map import match_classes
from probe_assets.detectors.model import find_model
from probe_assets.settings.model import ModelSettings
from tests.detectors.test_contract import assert_same_detections
from tests.support import STARTER


def starter_network():
    return load_network(STARTER, trust=False, origin="")


@pytest.mark.parametrize(
    ("name", "lookalike"), [("Bob's.pt", "Bobs.pt"), ("yolov5s.pt", "yolov5su.pt")]
)
def test_the_file_that_is_named_is_the_one_loaded(tmp_path, monkeypatch, name, lookalike):
    monkeypatch.chdir(tmp_path)
    shutil.copy(STARTER, name)
    torch.save({"model": None}, lookalike)
    assert "screw" in load_network(Path(name), trust=False, origin="").names.values()


def test_a_distillation_run_gives_its_student(yolo, dataset, tmp_path):
    from ultralytics.nn.distill_model import DistillationModel
    from ultralytics.utils import DEFAULT_CFG_DICT, IterableSimpleNamespace
    from ultralytics.utils.torch_utils import ModelEMA

    student = starter_network()
    student.args = IterableSimpleNamespace(**DEFAULT_CFG_DICT | {"imgsz": 64})
    ema = ModelEMA(DistillationModel(starter_network(), student)).ema
    torch.save({"model": None, "ema": ema, "train_args": {"imgsz": 256}}, tmp_path / "last.pt")
    ours, plain = (find_model(m, ModelSettings()).open() for m in (tmp_path / "last.pt", STARTER))
    image = dataset.samples[0].read_image()
    assert ours.fast_path and ours.names == plain.names
    assert np.array_equal(ours.reference(image), plain.reference(image))


def test_a_quantisation_aware_checkpoint_is_said_to_run_in_float(tmp_path):
    for state in (None, {"modelopt": {"modelopt_state_dict": []}, "ranges": {}}):
        saved = {"model": starter_network(), "modelopt": state, "train_args": {"imgsz": 64}}
        torch.save(saved, tmp_path / "a.pt")
        notes = find_model(tmp_path / "a.pt", ModelSettings()).open().notes
        assert any("in float" in note for note in notes) == bool(state)


def test_a_single_class_model_takes_the_name_of_the_only_class(tmp_path):
    assert match_classes({0: "item"}, {3: "nut"}, {}, "m").ids == {0: 3}
    assert match_classes({0: "item"}, {0: "nut", 1: "Item"}, {}, "m").ids == {0: 1}
    assert match_classes({0: "item"}, {0: "nut", 1: "pin"}, {"item": "pin"}, "m").ids == {0: 1}
    torch.save({"model": starter_network(), "train_args": {"single_cls": True}}, tmp_path / "a.pt")
    assert set(load_network(tmp_path / "a.pt", trust=False, origin="").names.values()) == {"item"}


@pytest.mark.parametrize("architecture", ["yolo26n", "yolov10n"])
def test_the_setting_chooses_the_head(untrained, yolo, dataset, architecture):
    path, image = untrained(architecture), dataset.samples[0].read_image()
    found = {}
    for nms_free in (False, True):
        detector = find_model(path, ModelSettings(confidence_floor=1e-4, nms_free=nms_free)).open()
        plain = yolo(path).predict(image, conf=1e-4, iou=0.5, nms=False if nms_free else None)
        found[nms_free] = plain[0].boxes.data.numpy()
        assert_same_detections(detector.reference(image), found[nms_free])
        assert_same_detections(detector.prepare(image)([()])[0], found[nms_free])
        assert detector.fast_path
        assert any("model.nms_free" in note for note in detector.notes) != nms_free
    assert not np.allclose(found[False][:5], found[True][:5])


def test_a_grey_checkpoint_is_given_grey_images(untrained, yolo, dataset):
    path, image = untrained("yolo11n", channels=1), dataset.samples[0].read_image()
    detector = find_model(path, ModelSettings(confidence_floor=1e-4)).open()
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[..., None]
    plain = yolo(path).predict(grey, conf=1e-4, iou=0.5)[0].boxes.data.numpy()
    assert detector.fast_path
    assert_same_detections(detector.reference(image), plain)
    assert_same_detections(detector.prepare(image)([()])[0], plain)
