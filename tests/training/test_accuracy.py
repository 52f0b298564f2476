import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from probe_assets.detectors.class_map import match_classes
from probe_assets.execution.unit import ImageUnderTest
from probe_assets.training.accuracy import AccuracyJob, summarise_accuracy
from tests.support import STARTER, sample_of

NAMES = {0: "a", 1: "b", 2: "c"}


def by_pycocotools(samples, detections, names):
    """Each class's AP at each IoU. A crowd here is of every class."""

    def entry(image, box, class_id, **fields):
        size = box[2:4] - box[:2]
        place = {"bbox": [*box[:2], *size], "area": size.prod()}
        return {"image_id": image, "category_id": int(class_id), **place, **fields}

    labels = [entry(n, b, b[4], iscrowd=0) for n, s in enumerate(samples) for b in s.truth]
    labels += [
        entry(n, b, c, iscrowd=1) for n, s in enumerate(samples) for b in s.crowds for c in names
    ]
    truth = COCO()
    truth.dataset = {
        "images": [{"id": n} for n in range(len(samples))],
        "categories": [{"id": class_id} for class_id in names],
        "annotations": [label | {"id": n} for n, label in enumerate(labels, start=1)],
    }
    truth.createIndex()
    found = [entry(n, b, b[5], score=b[4]) for n, rows in enumerate(detections) for b in rows]
    evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
    evaluation.params.maxDets = [3000]
    evaluation.evaluate()
    evaluation.accumulate()
    precisions = evaluation.eval["precision"][:, :, :, 0, 0].mean(axis=1).T
    return {name: row for name, row in zip(names.values(), precisions, strict=True) if row[0] >= 0}


def assert_agrees(summary, expected):
    for name, row in expected.items():
        own = summary["by_class"][name]
        assert (own["map50"], own["map50_95"]) == pytest.approx((row[0], row.mean()))
    means = np.mean([*expected.values()], axis=0)
    assert (summary["map50"], summary["map50_95"]) == pytest.approx((means[0], means.mean()))
    assert 0 < summary["map50_95"] < summary["map50"]


def measured(samples, detections, model_names=NAMES):
    classes, results = match_classes(model_names, NAMES, {}, "fake"), []
    for sample, found in zip(samples, detections, strict=True):
        tested = ImageUnderTest(sample, None, None, classes)
        vars(tested)["clean"] = classes.translate(np.array(found, dtype=float).reshape(-1, 6))
        results.append(AccuracyJob().run(tested))
    return summarise_accuracy(results, classes, confidence=0.25)


@pytest.mark.parametrize("seed", range(3))
def test_map_agrees_with_pycocotools_on_crowded_scenes(seed):
    rng, samples, detections = np.random.default_rng(seed), [], []
    for count in (0, 1, 12, 30, 7, 7):
        corners = rng.uniform(0, 90, (count, 2))
        boxes = np.hstack([corners, corners + rng.uniform(25, 40, (count, 2))])
        truth = np.column_stack([boxes, rng.integers(2, size=count)])
        near = np.vstack([truth, truth, [[150, 150, 170, 170, 0]]])
        classes = np.where(rng.random(len(near)) < 0.8, near[:, 4], rng.integers(3))
        moved = near[:, :4] + rng.normal(0, 3, (len(near), 4))
        found = np.column_stack([moved, rng.random(len(near)), classes])
        crowds = np.array([[60.0, 60, 165, 200]] * (count == 7)).reshape(-1, 4)
        samples.append(replace(sample_of(truth), crowds=crowds))
        detections.append(found[rng.random(len(near)) < 0.7])
    assert_agrees(measured(samples, detections), by_pycocotools(samples, detections, NAMES))


def test_precision_and_recall_count_confident_detections():
    truth = [[0, 0, 10, 10, 0], [20, 0, 30, 10, 0], [40, 0, 50, 10, 1]]
    found = [[0, 0, 10, 10, 0.9, 0], [0, 0, 10, 9, 0.8, 0], [20, 0, 30, 10, 0.1, 0]]
    found += [[70, 0, 80, 10, 0.9, 2], [70, 20, 80, 30, 0.9, 2]]
    summary = measured([sample_of(truth)], [found])
    shares = {name: (one["precision"], one["recall"]) for name, one in summary["by_class"].items()}
    assert shares == {"a": (0.5, 0.5), "b": (None, 0), "c": (0, None)}
    assert (summary["precision"], summary["recall"]) == (1 / 4, 1 / 3)


def test_a_model_with_no_classes_is_measured_on_every_object():
    truth = [[0, 0, 10, 10, 0], [20, 0, 30, 10, 1]]
    summary = measured([sample_of(truth)], [[[*box[:4], 0.9, 0] for box in truth]], {0: "item"})
    assert (list(summary["by_class"]), summary["objects"], summary["map50_95"]) == (["item"], 2, 1)


def test_the_command_agrees_with_pycocotools_on_plain_ultralytics(scenes, dataset, starter, probe):
    status, out, errors = probe("accuracy", STARTER, scenes, "--workers", 1, "--json")
    assert status == 0, errors
    samples = dataset.in_split("test")
    detections = [
        starter.predict(s.read_image(), conf=0.001, iou=0.5, verbose=False)[0].boxes.data.numpy()
        for s in samples
    ]
    expected = by_pycocotools(samples, [one.astype(float) for one in detections], dataset.names)
    assert_agrees(json.loads(out), expected)
    assert list(pd.read_parquet("probe-accuracy/by_class.parquet")["class_name"]) == [*expected]
    assert (
        "in 2 images" in probe("accuracy", STARTER, scenes, "--workers", 1, "--split", "valid")[1]
    )
    assert "'train', 'val' or 'test'" in probe("accuracy", STARTER, scenes, "--split", "x")[2]
