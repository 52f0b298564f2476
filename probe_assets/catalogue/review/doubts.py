"""An image whose labels are in doubt, as it is, for mending."""

from collections.abc import Sequence

import numpy as np

from probe_assets.catalogue.failure import StoredRow
from probe_assets.catalogue.review.item import Box, Item
from probe_assets.core.boxes import clip_to_frame, pairwise_iou
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.marks import marked_name
from probe_assets.datasets.snapshot import BOX_COLUMNS

_DOUBTS = {
    "missing": "a {suggested_class} at {place} had no label, and the model's box was added",
    "class": "the {labelled_class} at {place} may be a {suggested_class}",
    "box": "the box of the {labelled_class} at {place} may be off",
    "repeated": "the {labelled_class} at {place} may be labelled twice",
}
_SAME_BOX_IOU = 0.99


def doubted_item(doubts: Sequence[StoredRow], sample: Sample, names: dict[int, str]) -> Item:
    """`doubts` are the image's rows of `label_doubts.parquet`, the strongest first."""
    places = np.array([[doubt[edge] for edge in BOX_COLUMNS] for doubt in doubts])
    places = clip_to_frame(places, sample.height, sample.width)
    are_doubted = pairwise_iou(sample.truth, places).max(axis=1) >= _SAME_BOX_IOU
    labels = [
        Box(names[int(class_id)], tuple(xyxy), failed=bool(is_doubted))
        for (*xyxy, class_id), is_doubted in zip(sample.truth.tolist(), are_doubted, strict=True)
    ]
    sentences = []
    for doubt, xyxy in zip(doubts, places.tolist(), strict=True):
        place = f"x {(xyxy[0] + xyxy[2]) / 2:.0f}, y {(xyxy[1] + xyxy[3]) / 2:.0f}"
        sentences.append(_DOUBTS[doubt["kind"]].format_map({**doubt, "place": place}))
        if doubt["kind"] == "missing" and doubt["suggested_class"] in names.values():
            labels.append(Box(doubt["suggested_class"], tuple(xyxy), failed=True))
    for_training, words = sample.split == "train", "; ".join(sentences)
    return Item(
        marked_name(sample.name, sample.sha256, held_out=not for_training),
        sample.width,
        sample.height,
        for_training,
        caption=f"In {sample.name}, {words}.",
        fields={"source_image": sample.name, "doubts": words, "score": doubts[0]["score"]},
        labels=labels,
    )
