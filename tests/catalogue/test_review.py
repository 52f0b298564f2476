"""Exports for review, and display in a notebook, of the results that the release stored."""

import json
import shutil
from xml.etree import ElementTree

import cv2
import numpy as np
import pandas as pd
import pytest

from probe_assets import ProbeError, load_failures, run_check, run_export
from probe_assets.core.progress import Progress
from probe_assets.datasets.reader import read_dataset
from probe_assets.storage.results import read_table
from tests.released.archives import unpack
from tests.support import REPOSITORY

HOSTILE = '<b>"&é'


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    archive = REPOSITORY / "tests/released/format-1/results.tar.xz"
    return unpack(archive, tmp_path_factory.mktemp("results"))


def fiftyone_samples(result, out, data=None):
    summary = run_export(result, data, out=out, format="fiftyone")
    samples = json.loads((out / "dataset.json").read_text())["samples"]
    assert len(samples) == summary["images"]
    return samples


def pixel_box(detection, sample):
    x, y, wide, high = detection["bounding_box"]
    size = [sample["metadata"]["width"], sample["metadata"]["height"]]
    return np.array([x, y, x + wide, y + high]) * (size * 2)


def test_a_sample_has_its_failures_pixels_verdict_source_and_boxes(stored, tmp_path):
    samples = {one["failure_id"]: one for one in fiftyone_samples(stored / "held-out", tmp_path)}
    failures = load_failures(stored / "held-out")
    assert len(failures)
    for failure, seen in zip(failures, failures.to_frame()["detections"], strict=True):
        sample = samples[failure.id]
        assert (cv2.imread(tmp_path / sample["filepath"]) == failure.image()).all()
        assert (sample["verdict"], sample["source_image"]) == (failure.verdict, failure.image_name)
        labels = sample["ground_truth"]["detections"]
        (failed,) = (one for one in labels if one["tags"] == ["failed"])
        assert (len(labels), failed["label"]) == (3, failure.class_name)
        assert pixel_box(failed, sample) == pytest.approx(failure.xyxy, abs=0.01)
        predicted = [pixel_box(one, sample) for one in sample["predictions"]["detections"]]
        confident = [one["xyxy"] for one in json.loads(seen) if one["confidence"] >= 0.25]
        np.testing.assert_allclose(predicted, confident, atol=0.01)


@pytest.mark.parametrize("name", ["held-out", "targeted", "every-paper", "audit", "gate"])
def test_every_failure_is_there_and_only_unmoved_training_images_are_unmarked(
    stored, tmp_path, name
):
    samples = fiftyone_samples(stored / name, tmp_path)
    tables = (stored / name).glob("[fs][ap]*.parquet")
    ids = [one for table in tables for one in pd.read_parquet(table)["id"]]
    assert sorted(one["failure_id"] for one in samples) == sorted(ids)
    for one in samples:
        is_moved = one["fault"] == "transformation" and one["description"].startswith(
            ("rotate", "tilt")
        )
        is_barred = is_moved or not one["source_image"].startswith("train/")
        assert (one["tags"] == ["not-for-training"]) == is_barred
        assert ("not-for-training" in one["filepath"]) == is_barred
    if name == "targeted":
        assert not any(one["tags"] for one in samples)
    if name == "every-paper":
        assert {bool(one["tags"]) for one in samples} == {True, False}
    if name in ("audit", "gate"):
        assert {"old_predictions", "new_predictions", "new_verdict"} <= samples[0].keys()


@pytest.mark.parametrize("tool", ["cvat", "label-studio"])
def test_the_labels_read_back_and_the_export_is_refused_as_a_dataset(stored, tmp_path, tool):
    samples = fiftyone_samples(stored / "held-out", tmp_path / "fiftyone")
    run_export(stored / "held-out", out=tmp_path / tool, format=tool)
    with pytest.raises(ProbeError, match="export for review"):
        run_check(tmp_path / tool)
    (tmp_path / tool / "summary.json").unlink()
    dataset = read_dataset(tmp_path / tool, Progress())
    read = {one.name: one.truth for one in dataset.samples}
    for sample in samples:
        expected, truth = sample["ground_truth"]["detections"], read[sample["filepath"]]
        assert [dataset.names[n] for n in truth[:, 4]] == [one["label"] for one in expected]
        boxes = [pixel_box(one, sample) for one in expected]
        np.testing.assert_allclose(truth[:, :4], boxes, atol=0.01)


def test_cvat_gets_no_label_but_the_datasets_classes(stored, tmp_path):
    run_export(stored / "audit", out=tmp_path, format="cvat")
    source = json.loads((stored / "audit/summary.json").read_text())["data"]["name"]
    classes = set(run_check(stored / source)["boxes_per_class"])
    files = {file.stem: ElementTree.parse(file) for file in tmp_path.rglob("*.xml")}
    assert {"annotations", "old_predictions", "new_predictions"} <= files.keys()
    for tree in files.values():
        assert {label.findtext("name") for label in tree.iter("label")} == classes
        assert {shape.get("label") for shape in tree.iterfind("image/*")} <= classes


@pytest.fixture
def renamed(stored, tmp_path):
    """A catalogue on its own, and its dataset with hostile names."""
    source = json.loads((stored / "held-out/summary.json").read_text())["data"]["name"]
    data = shutil.copytree((stored / source).parent, tmp_path / "data") / "data.yaml"
    data.write_text(data.read_text().replace("red", f"'{HOSTILE}'"))
    failures = read_table(stored / "held-out", "failures")
    failures.assign(image=HOSTILE, true_class=HOSTILE).to_parquet(tmp_path / "mine.parquet")
    return tmp_path / "mine.parquet", data


def test_names_stay_text(renamed, tmp_path):
    run_export(*renamed, out=tmp_path / "c", format="cvat")
    boxes = ElementTree.parse(tmp_path / "c/annotations.xml").iter("box")
    assert HOSTILE in {box.get("label") for box in boxes}
    run_export(*renamed, out=tmp_path / "l", format="label-studio")
    labels = ElementTree.parse(tmp_path / "l/interface.xml").iter("Label")
    assert HOSTILE in {label.get("value") for label in labels}
    shown = load_failures(renamed[0], data=renamed[1])._repr_html_()
    assert "<b>" not in shown and "&lt;b&gt;" in shown


def test_a_missing_image_is_noted_and_a_missing_dataset_is_asked_for(renamed, tmp_path, probe):
    catalogue, data = renamed
    assert "dataset cannot be found" in probe("export", catalogue, "--format", "cvat")[2]
    failures = pd.read_parquet(catalogue)
    failures.loc[0, "image_sha256"] = "gone"
    failures.to_parquet(catalogue)
    status, out, notes = probe("export", catalogue, data, "--format", "cvat")
    assert (status, out.split()[0]) == (0, str(len(failures) - 1))
    assert "1 failures are on images that the dataset lacks" in notes
    failures[:0].to_parquet(catalogue)
    assert "holds no failure" in probe("export", catalogue, data, "--format", "cvat")[2]
    assert repr(load_failures(catalogue)) == "<Catalogue of 0 failures>"
