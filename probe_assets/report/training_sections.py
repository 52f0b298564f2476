"""How a version's training went, and its accuracy on clean images."""

from pathlib import Path

import pandas as pd

from probe_assets.core.phrases import Summary
from probe_assets.report import plots
from probe_assets.report.page import Section, Table

_ACCURACY = {"precision": "precision", "recall": "recall", "map50": "mAP50", "map50_95": "mAP50-95"}


def curves_section(folder: Path, title: str) -> list[Section]:
    """Only a version that Ultralytics trained has curves."""
    if not (folder / "curves.csv").exists():
        return []
    how = (
        "Losses are on the training images, and the shares on the validation images. Epoch 0 is "
        "the start, and the dotted line is the epoch that was kept."
    )
    return [Section(title, how, plots=[plots.training_curves(pd.read_csv(folder / "curves.csv"))])]


def accuracy_by_class_section(title: str, models: Summary) -> list[Section]:
    """`models` are accuracy summaries by version; a row for each class and version."""
    if not models:
        return []
    classes = dict.fromkeys(name for one in models.values() for name in one["by_class"])
    parts = [("all classes", version, one) for version, one in models.items()] + [
        (name, version, one["by_class"][name])
        for name in classes
        for version, one in models.items()
        if name in one["by_class"]
    ]
    rows = [
        [name, version, one["objects"], *map(one.get, _ACCURACY)] for name, version, one in parts
    ]
    how = (
        "On all the held-out images of each version's dataset, with no fault. These have no "
        "interval: the gate says whether a difference is beyond chance."
    )
    table = Table(["class", "version", "objects", *_ACCURACY.values()], rows)
    return [Section(title, how, tables=[table])]
