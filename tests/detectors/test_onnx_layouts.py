"""Small ONNX files that give a fixed answer, in each form that exporters write."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from probe_assets import ProbeError
from probe_assets.detectors.model import find_model
from probe_assets.settings.model import ModelSettings

IMAGE = np.zeros((96, 96, 3), np.uint8)
CELLS = 12**2 + 6**2 + 3**2
CORNERS, CENTRED = [10, 20, 40, 80], [25, 50, 30, 60]
SHARES = [value / 96 for value in CENTRED]
ONE, TWO = {"names": {0: "nut"}}, {"names": {0: "bolt", 1: "nut"}}
DETR = {"description": "Ultralytics rtdetr-l model"}


def rows(count, *first):
    table = np.zeros((count, len(first)), np.float32)
    table[0] = first
    return table


ANCHORS = rows(CELLS, *CENTRED, 0.1, 0.8).T


@pytest.fixture
def opened(tmp_path):
    def build(*outputs, shape=(1, 3, 96, 96), device="cpu", settings=None, **metadata):
        arrays = [numpy_helper.from_array(output[None]) for output in outputs]
        graph = helper.make_graph(
            [helper.make_node("Constant", [], [f"y{i}"], value=a) for i, a in enumerate(arrays)],
            "fixed",
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info(f"y{i}", 1, a.dims) for i, a in enumerate(arrays)],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
        (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
        return find_model(tmp_path / "m.onnx", ModelSettings(**settings or {})).open(device)

    return build


READ = {
    "anchors": ([ANCHORS], TWO),
    "transposed": ([ANCHORS.T], TWO),
    "grey": ([ANCHORS], TWO | {"shape": (1, 1, 96, 96)}),
    "channels last": ([ANCHORS], TWO | {"shape": (1, 96, 96, 3)}),
    "pose": ([rows(CELLS, *CENTRED, 0.8, *[7] * 4).T], ONE | {"kpt_shape": [2, 2]}),
    "pose, NMS-free": (
        [rows(300, *CORNERS, 0.8, 0, *[7] * 6)],
        ONE | {"kpt_shape": [2, 3], "end2end": True},
    ),
    "eight masks, prototypes first": (
        [np.ones((8, 24, 24), np.float32), rows(CELLS, *CENTRED, 0.8, *[7] * 8).T],
        ONE | {"task": "segment"},
    ),
    "YOLOv5, one class": ([rows(3 * CELLS, *CENTRED, 0.8, 1)], ONE),
    "YOLOv5-P6": ([rows(3 * (CELLS + 4), *CENTRED, 1, 0.1, 0.8)], TWO | {"stride": 64}),
    "YOLOv6": ([rows(CELLS, *CENTRED, 1, 0.8)], ONE),
    "YOLOv10": ([rows(300, *CORNERS, 0.8, 1)], TWO),
    "YOLOv10, a row a cell": ([rows(CELLS, *CORNERS, 0.8, 0)], ONE),
    "RT-DETR, ids": ([rows(300, *SHARES, 0.8, 1)], TWO | DETR),
    "RT-DETR, two scores": ([rows(300, *SHARES, 0.1, 0.8)], TWO | DETR),
    "RT-DETR, one score": ([rows(300, *SHARES, 0.8)], ONE | DETR),
    "trained on rtdetr.yaml": ([ANCHORS], TWO | {"description": "YOLO trained on rtdetr.yaml"}),
}


@pytest.mark.parametrize("kind", READ)
def test_each_layout_gives_the_same_box_with_no_guess(opened, kind):
    outputs, metadata = READ[kind]
    detector = opened(*outputs, **metadata)
    ((*box, confidence, class_id),) = detector.reference(IMAGE)
    assert np.allclose([*box, confidence], [*CORNERS, 0.8], atol=1e-4)
    assert (detector.names[class_id], detector.notes) == ("nut", ())


@pytest.mark.parametrize(
    ("output", "metadata", "cause"),
    [
        (rows(CELLS, *CENTRED, -3, 4).T, TWO, "scores lie outside 0 to 1"),
        (rows(CELLS, *SHARES, 0.1, 0.8).T, TWO, "not in pixels"),
        (rows(CELLS, *CENTRED, 0.1, np.nan).T, TWO, "not finite"),
        (rows(300, *CORNERS, 0.8, 5), TWO, "class ids are not whole numbers from 0 to 1"),
        (rows(300, 60, 60, 9, 9, 0.8, 1), TWO, "end before they begin"),
        (ANCHORS, {"names": ["a", "b", "c"]}, "no known layout for 3 class names"),
        (ANCHORS, {}, "no class `names` in its metadata"),
        (ANCHORS, TWO | {"shape": (1, 10, 96, 96)}, "takes 10 channels"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(opened, output, metadata, cause):
    with pytest.raises(ProbeError, match=cause):
        opened(output, **metadata)


def test_a_guess_is_said(opened):
    two_heads = opened(ANCHORS / 2, ANCHORS, **TWO)
    assert np.allclose(two_heads.reference(IMAGE), [[*CORNERS, 0.8, 1]])
    assert "2 outputs of one shape" in two_heads.notes[0]
    assert "As a guess" in opened(np.zeros((CELLS, 6), np.float32), **ONE).notes[0]


def test_settings_can_name_the_classes_of_a_file_without_metadata(opened):
    detector = opened(ANCHORS, settings={"classes": {1: "nut", 0: "bolt"}})
    assert detector.names == {0: "0", 1: "1"}


def test_an_export_whose_rows_are_all_used_is_refused(opened):
    full = np.tile(np.float32([*CORNERS, 0.8, 1]), (300, 1))
    with pytest.raises(ProbeError, match="at most 300 detections"):
        opened(full, **TWO).reference(IMAGE)
    full[-1, 4] = 0.1
    assert len(opened(full, **TWO).reference(IMAGE)) == 300


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_fall_back_from_cuda_is_said(opened, monkeypatch):
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("needs an ONNX Runtime that cannot start CUDA")
    with pytest.raises(ProbeError, match="has no CUDA"):
        opened(ANCHORS, device="cuda:0", **TWO)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    assert "runs on the CPU" in opened(ANCHORS, device="cuda:0", **TWO).notes[0]
