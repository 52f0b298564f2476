import pickle
import sys
import types
from pathlib import Path

import numpy as np
import pytest
import torch

from probe_assets import ProbeError
from probe_assets.detectors.class_map import match_classes
from probe_assets.detectors.model import find_model
from probe_assets.detectors.outputs import Layout, proposals
from probe_assets.settings.model import ModelSettings
from tests.support import STARTER

BLANK = np.zeros((64, 64, 3), np.uint8)


def open_model(name, **settings):
    return find_model(name, ModelSettings(**settings)).open()


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_checkpoint_runs_its_own_code_only_when_trusted(yolo, tmp_path):
    checkpoint = torch.load(STARTER, weights_only=False)
    torch.save(checkpoint | {"extra": Touches(tmp_path / "ran")}, tmp_path / "pr.pt")
    (tmp_path / "bare.pt").write_bytes(pickle.dumps(Touches(tmp_path / "ran")))
    with pytest.raises(ProbeError, match="--trust-model"):
        open_model(tmp_path / "pr.pt")
    with pytest.raises(ProbeError, match="not a PyTorch checkpoint"):
        open_model(tmp_path / "bare.pt")
    assert not (tmp_path / "ran").exists()
    open_model(tmp_path / "pr.pt", trust=True)
    assert (tmp_path / "ran").exists()


def test_an_old_yolov5_pickle_is_explained(tmp_path):
    module = types.ModuleType("models.yolo")
    module.Model = type("Model", (torch.nn.Module,), {"__module__": "models.yolo"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "models", types.ModuleType("models"))
        patch.setitem(sys.modules, "models.yolo", module)
        torch.save({"model": module.Model()}, tmp_path / "old.pt")
    with pytest.raises(ProbeError, match="old YOLOv5 repository"):
        open_model(tmp_path / "old.pt")


def test_other_unsuitable_files_are_explained(tmp_path, untrained, exported):
    (tmp_path / "cut.pt").write_bytes(STARTER.read_bytes()[:99_999])
    (tmp_path / "cut.onnx").write_bytes(b"\x08\x07junk")
    torch.save({"weight": torch.zeros(1)}, tmp_path / "bare.pt")
    for name, message in {
        tmp_path / "cut.pt": "cut off",
        tmp_path / "cut.onnx": "cut off",
        tmp_path / "bare.pt": "bare weights",
        "yolo11n.pt": "no such model file",
        untrained("yolo11n-cls"): "a classifier",
        __file__: "not a kind of model",
    }.items():
        with pytest.raises(ProbeError, match=message):
            open_model(name)
    with pytest.raises(ProbeError, match="exported for 256x256 only"):
        open_model(exported(), imgsz=320)


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        ("missing", "cannot be imported"),
        ("nameless", "no callable with class `names`"),
        ("wrong_columns", "6 columns"),
        ("unknown_class", "not in `names`"),
    ],
)
def test_a_callable_that_breaks_its_contract_is_explained(factory, message):
    with pytest.raises(ProbeError, match=message):
        open_model(f"tests.detectors.plugins:{factory}").detect([BLANK])


def test_yolov5_scores_are_scaled_by_objectness():
    output = np.array([[20, 20, 10, 20, 0.5, 0.2, 0.8], [50, 50, 9, 9, 0.04, 1, 0]])
    found = proposals(output, Layout.OBJECTNESS, 2, (64, 64))
    assert found[0].tolist() == [15, 10, 25, 30, 0.4, 1]


def test_classes_match_by_name_or_by_an_explicit_map():
    dataset_names = {1: "nut", 4: "bolt", 6: "washer", 7: "pin"}
    classes = match_classes(
        {0: "BOLT", 1: "cat", 2: "Nut", 3: "ring"}, dataset_names, {"Ring": "washer"}, "m"
    )
    assert classes.ids == {0: 4, 1: -2, 2: 1, 3: 6}
    assert classes.in_scope(np.array([[0, 0, 1, 1, 7], [0, 0, 1, 1, 6]])).tolist() == [False, True]
    with pytest.raises(ProbeError, match="match none"):
        match_classes({0: "cat"}, dataset_names, {}, "m")
    with pytest.raises(ProbeError, match="maps to 'wahser'"):
        match_classes({0: "nut"}, dataset_names, {"ring": "wahser"}, "m")
