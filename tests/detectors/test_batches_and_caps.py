"""A model's answer must not depend on its batch, nor a verdict on a cap."""

import pickle

import numpy as np
import onnx
import pytest

from probe_assets import ProbeError
from probe_assets.detectors.batching import ONE_AT_A_TIME, CheckedBatches
from probe_assets.detectors.decoding import suppress, without_nms
from probe_assets.detectors.model import find_model
from probe_assets.settings.files import load_settings
from probe_assets.settings.model import ComputeSettings, ModelSettings
from tests.support import STARTER

NOTHING = np.zeros((0, 6))


def seen(level):
    return np.array([[0, 0, 9, 9, level, 0.0]]) if level else NOTHING


def only_single(levels):
    (level,) = levels
    return [seen(level)]


UNSOUND = {
    "answers the first two": lambda levels: [seen(v * (i < 2)) for i, v in enumerate(levels)],
    "shares statistics": lambda levels: [seen(v and max(levels)) for v in levels],
    "gives one answer": lambda levels: [seen(levels[0])],
    "raises": only_single,
}


@pytest.mark.parametrize("kind", UNSOUND)
def test_a_fault_that_blank_images_hide_is_caught_on_real_ones(kind):
    checked = CheckedBatches(UNSOUND[kind])
    for levels in ([0, 0, 0, 0], [0.5, 0.5], [0.9, 0.8, 0.7, 0], [0.9, 0.8, 0.7, 0.6]):
        assert [rows.tolist() for rows in checked(levels)] == [seen(v).tolist() for v in levels]


def test_a_sound_model_is_checked_once_in_each_place():
    sizes = []
    checked = CheckedBatches(lambda levels: sizes.append(len(levels)) or [*map(seen, levels)])
    for count in (2, 3, 3, 2):
        checked([0.5] * count)
    assert sizes == [1, 2, 1, 3, 3, 2]


def test_a_python_model_that_mixes_its_batch_is_found_out_at_load():
    assert find_model("tests.detectors.plugins:mixing", ModelSettings()).open().notes == (
        ONE_AT_A_TIME,
    )


def test_a_dynamic_export_with_nms_is_right_even_without_its_metadata(exported, dataset):
    model = onnx.load(path := exported(nms=True, dynamic=True, conf=0.05))
    kept = {one.key: one.value for one in model.metadata_props if one.key in ("names", "imgsz")}
    onnx.helper.set_model_props(model, kept)
    onnx.save(model, path)
    detector, image = find_model(path, ModelSettings()).open(), dataset.samples[0].read_image()
    unchecked = detector._propose([detector.letterbox.fit(image)] * 2)
    assert unchecked[0].any() and not unchecked[1].any()
    first, _, last = detector.detect([image] * 3)
    assert len(first) and np.array_equal(first, last)


def test_the_cap_drops_only_detections_that_cannot_count():
    left = np.arange(400.0) * 10
    dense = np.c_[left, left * 0, left + 8, left * 0 + 8, np.full(400, 0.9), left * 0]
    assert len(suppress(dense, ModelSettings())) == 400
    with pytest.raises(ProbeError, match=r"model\.max_detections: is 300"):
        suppress(dense, ModelSettings(max_detections=300))
    dense[300:, 4] = 0.1
    assert len(suppress(dense, ModelSettings(max_detections=300))) == 300


def test_what_counts_follows_the_verdicts_confidence():
    left = np.arange(100.0) * 10
    faint = np.c_[left, left * 0, left + 8, left * 0 + 8, np.full(100, 0.15), left * 0]
    strict, lax = (
        load_settings(None, {"verdicts.confidence": level, "model.max_detections": 50}).model
        for level in (0.25, 0.1)
    )
    assert len(suppress(faint, strict)) == len(without_nms(faint, strict, "m", own_cap=100)) == 50
    with pytest.raises(ProbeError, match=r"model\.max_detections: is 50"):
        suppress(faint, pickle.loads(pickle.dumps(lax)))
    with pytest.raises(ProbeError, match="at most 100 detections"):
        without_nms(faint, lax, "m", own_cap=100)


def test_a_checkpoint_sees_over_300_objects_in_both_passes(dataset):
    # With hardly any NMS, each anchor on an object stands for an object of its own.
    image = np.tile(dataset.samples[0].read_image(), (3, 3, 1))
    detector = find_model(STARTER, ModelSettings(imgsz=768, nms_iou=1)).open()
    assert len(detector.reference(image)) == len(detector.detect([image])[0]) > 300
    with pytest.raises(ProbeError, match="max_detections"):
        find_model(STARTER, ModelSettings(max_detections=1)).open().reference(image[:384, :384])


def test_a_gpu_is_named_as_pytorch_or_as_ultralytics_does():
    names = [ComputeSettings(device=one).device for one in (0, "1", "cuda", "CUDA:2", "CPU")]
    assert names == ["cuda:0", "cuda:1", "cuda", "cuda:2", "cpu"]
    for wrong in ("0,1", [0, 1], -1, "mps", True):
        with pytest.raises(ValueError, match="one GPU's number"):
            ComputeSettings(device=wrong)
