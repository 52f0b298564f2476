"""`probe accuracy`, and the images that it holds out."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

from probe_assets import ProbeError, run_accuracy
from probe_assets.core.progress import Progress
from probe_assets.datasets.reader import read_dataset
from probe_assets.detectors.model import find_model
from probe_assets.evaluation.named_sets import parse_test_sets, read_test_sets
from probe_assets.evaluation.predictions import predict
from probe_assets.evaluation.result import AccuracyResult
from probe_assets.execution.engine import Engine
from probe_assets.settings.model import ComputeSettings, ModelSettings
from probe_assets.storage.results import load_result
from tests.evaluation.coco import assert_agrees, by_pycocotools
from tests.released.blocks import write_dataset
from tests.support import STARTER

PLAIN, BLIND_TO_BLUE = (f"tests.commands.block_models:{one}" for one in ("plain", "blind_to_blue"))


@pytest.fixture
def blocks(tmp_path):
    write_dataset(tmp_path / "blocks", {"train": 2, "val": 30, "test": 12})
    return tmp_path / "blocks"


def test_it_agrees_with_pycocotools_on_plain_ultralytics(scenes, dataset, starter, probe):
    status, out, errors = probe("accuracy", STARTER, scenes, "--workers", 1, "--json")
    assert status == 0, errors
    samples = dataset.in_split("test")
    found = [starter.predict(s.read_image(), conf=0.001, verbose=False)[0].boxes for s in samples]
    detections = [boxes.data.numpy().astype(float) for boxes in found]
    expected = by_pycocotools(samples, detections, dataset.names)
    assert_agrees(json.loads(out), expected)
    assert list(pd.read_parquet("probe-accuracy/by_class.parquet")["class_name"]) == [*expected]


def test_one_run_compares_explains_and_chooses_thresholds(blocks, tmp_path, probe):
    label = blocks / "test/labels/test0.txt"
    label.write_text(label.read_text().partition("\n")[2])
    write_dataset(tmp_path / "wide", {"train": 6}, width=256)
    flags = "--against", BLIND_TO_BLUE, "--recall", 0.7, "--test-set", f"<b>={tmp_path}/wide"
    status, out, errors = probe("accuracy", PLAIN, blocks, *flags, "--workers", 1, "--out", "out")
    assert status == 0, errors
    result = load_result(Path("out"), AccuracyResult)

    assert (result.objects, result.recall, result.errors["background"].count) == (35, 1, 1)
    doubts = pd.read_parquet("out/label_doubts.parquet")
    assert doubts[["image", "kind"]].values.tolist() == [["test/images/test0.png", "missing"]]
    assert (result.against.gained, result.against.lost) == (result.by_class["blue"].objects, 0)
    assert result.finding.label == "More accurate"
    assert result.by_test_set["<b>"].images == 6
    assert result.by_test_set["<b>"].against.change.by_class["blue"].recall == 1
    assert "&lt;b&gt;" in Path("out/report.html").read_text()

    Path("shipped.yaml").write_text(result.thresholds_yaml)
    assert result.thresholds_yaml in out
    shipped = run_accuracy(PLAIN, blocks, out="again", settings="shipped.yaml")["by_class"]
    for name, chosen in result.thresholds.items():
        assert chosen.status == "promised" and shipped[name]["recall"] == chosen.test_recall


def test_with_no_validation_split_thresholds_are_tested_on_other_scenes(blocks, tmp_path):
    summary = run_accuracy(PLAIN, blocks, out=tmp_path / "out", split="val", precision=0.5)
    assert summary["images"] == 30 and "chosen on half" in summary["notes"][-1]
    assert all(5 < one["scenes"] <= 15 for one in summary["thresholds"].values())


def test_empty_scenes_count_false_alarms_without_the_copies_of_training_images(blocks, tmp_path):
    for label in blocks.glob("test/labels/*"):
        label.write_text("")
    copy = cv2.imread(str(blocks / "train/images/train0.png"))
    cv2.imwrite(str(blocks / "test/images/test0.png"), cv2.resize(copy, None, fx=2, fy=2))
    summary = run_accuracy(PLAIN, blocks, out=tmp_path / "out", split="test")
    assert (summary["images"], summary["objects"], summary["map50"]) == (11, 0, None)
    assert (summary["false_detections"], summary["false_rate"], summary["precision"]) == (33, 3, 0)
    assert "as copies of training images: 1." in summary["notes"][0]


def test_a_named_set_loses_what_the_training_images_give_away(blocks, tmp_path):
    write_dataset(tmp_path / "overlapping", {"test": 5})  # The first two are the training images.
    dataset = read_dataset(blocks, Progress())
    (named,) = read_test_sets({"line": tmp_path / "overlapping"}, [], Progress(), dataset)
    assert len(named.samples) == 3 and named.notes[0].endswith("training images: 2.")
    shutil.rmtree(tmp_path / "overlapping")
    write_dataset(tmp_path / "overlapping", {"train": 2})
    with pytest.raises(ProbeError, match="only copies"):
        read_test_sets({"line": tmp_path / "overlapping"}, [], Progress(), dataset)


def test_predictions_are_kept_whatever_the_labels_and_class_names(dataset, tmp_path):
    model, (sample,) = find_model(STARTER, ModelSettings()), dataset.in_split("test")[:1]
    relabelled = replace(sample, truth=sample.truth[:1], objects=sample.objects[:1])
    with Engine(ComputeSettings(workers=1), tmp_path, Progress()) as engine:
        (first,) = predict(engine, engine.load(model, dataset.names), [sample])
        kept = sorted(tmp_path.iterdir())
        renumbered = {class_id + 5: name for class_id, name in dataset.names.items()}
        (second,) = predict(engine, engine.load(model, renumbered), [relabelled])
    assert sorted(tmp_path.iterdir()) == kept
    assert len(first.clean) and (second.clean == first.clean + np.array([0, 0, 0, 0, 0, 5])).all()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--recall", 95), "above 0 and below 1"),
        (("--precision", "nan"), "above 0 and below 1"),
        (("--recall", 0.9, "--precision", 0.9), "cannot go with"),
        (("--recall", 0.9, "--split", "train"), "too sure"),
        (("--split", "x"), "'train', 'val' or 'test'"),
        (("--test-set", "line2"), "NAME=DATA"),
        (("--test-set", "a=x", "--test-set", "a=y"), "twice"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(blocks, probe, flags, said):
    status, _, errors = probe("accuracy", PLAIN, blocks, *flags)
    assert status == 2 and said in errors


def test_a_test_sets_path_may_hold_the_sign():
    assert parse_test_sets(["line 2 = a=b/data.yaml"]) == {"line 2": Path("a=b/data.yaml")}
