"""pycocotools as the yardstick of mAP."""

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def by_pycocotools(samples, detections, names):
    """Each class's AP at each IoU."""

    def entry(image, box, **fields):
        size = box[2:4] - box[:2]
        place = {"bbox": [*box[:2], *size], "area": size.prod()}
        return {"image_id": image, "category_id": int(box[-1]), **place, **fields}

    labels = [entry(n, b, iscrowd=0) for n, s in enumerate(samples) for b in s.truth]
    labels += [entry(n, b, iscrowd=1) for n, s in enumerate(samples) for b in s.crowds]
    truth = COCO()
    truth.dataset = {
        "images": [{"id": n} for n in range(len(samples))],
        "categories": [{"id": class_id} for class_id in names],
        "annotations": [label | {"id": n} for n, label in enumerate(labels, start=1)],
    }
    truth.createIndex()
    found = [entry(n, b, score=b[4]) for n, boxes in enumerate(detections) for b in boxes]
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
