"""Find stored failures' objects in a dataset that has since been renamed, resized or relabelled."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from probe_assets.catalogue.failure import box_of, faults_of, perturbation_columns
from probe_assets.core.arrays import CLASS, Floats
from probe_assets.core.boxes import pairwise_iou
from probe_assets.core.verdicts import SAME_OBJECT_IOU
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.snapshot import BOX_COLUMNS

_Row = dict[Hashable, Any]


def relocate(failures: pd.DataFrame, dataset: Dataset) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The failures under their present image, object and label; and those whose object is gone."""
    by_name = {sample.name: sample for sample in dataset.samples}
    places = {
        image.sha256: (by_name[image.present_name], image.width, image.height)
        for image in dataset.earlier
        if image.present_name
    } | {sample.sha256: (sample, sample.width, sample.height) for sample in dataset.samples}

    failures, moved = failures.reset_index(drop=True), {}
    for position, failure in failures.to_dict("index").items():
        if failure["image_sha256"] in places:
            sample, width, height = places[failure["image_sha256"]]
            zoom = np.array([sample.width / width, sample.height / height])
            if found := _on(sample, failure, zoom, dataset.names):
                moved[position] = found
    present = pd.DataFrame([*moved.values()], columns=failures.columns)
    return present.astype(failures.dtypes.to_dict()), failures.drop(index=list(moved))


def _on(sample: Sample, failure: _Row, zoom: Floats, names: dict[int, str]) -> _Row | None:
    box = np.array([box_of(failure)]) * np.tile(zoom, 2)
    overlap = pairwise_iou(box, sample.truth)[0]
    if overlap.max(initial=0) < SAME_OBJECT_IOU:
        return None
    label = sample.truth[overlap.argmax()]
    found = failure | {
        "image": sample.name,
        "image_sha256": sample.sha256,
        "group": sample.group,
        "object": sample.objects[overlap.argmax()],
        "true_class": names[int(label[CLASS])],
        **dict(zip(BOX_COLUMNS, label[:4], strict=True)),
    }
    return found if (zoom == 1).all() else _resized(found, zoom)


def _resized(failure: _Row, zoom: Floats) -> _Row:
    """Stored detections are in the old pixels, so they are dropped."""
    now = np.array(box_of(failure))
    faults = tuple(fault.moved(now / np.tile(zoom, 2), now) for fault in faults_of(failure))
    columns = perturbation_columns(faults, failure["true_class"])
    stale = {column: None for column in failure if "detections" in str(column)}
    return failure | stale | columns
